// /proc/self/cgroup names the process's group in each hierarchy, and /proc/self/mountinfo says
// which part of a hierarchy is mounted where. A group may run for `quota` microseconds in each
// `period`. Version 2 has both in cpu.max, and version 1 a file for each. A system may have both.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for getline() and strsep()
#endif
#include "base/cgroup.h"

#ifdef __linux__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_BYTES = 4096 };

static FILE *open_in(const char *folder, const char *name) {
  const char *root = getenv("ESPALIER_SYSTEM_ROOT");
  char path[PATH_BYTES];
  const int32_t length = snprintf(path, sizeof path, "%s%s/%s", root ? root : "", folder, name);
  return length < PATH_BYTES ? fopen(path, "r") : NULL;
}

// Leaves zeros for what is missing or is no number, such as "max".
static void read_numbers(const char *folder, const char *name, int64_t *numbers, int32_t count) {
  FILE *file = open_in(folder, name);
  if (!file) return;
  char line[64];
  char *next = fgets(line, sizeof line, file);
  for (int32_t i = 0; next && i < count; i++) numbers[i] = strtoll(next, &next, 10);
  (void)fclose(file);
}

static int64_t cores_of_group(const char *folder, bool version_2) {
  int64_t limit[2] = {0, 0};
  if (version_2) {
    read_numbers(folder, "cpu.max", limit, 2);
  } else {
    read_numbers(folder, "cpu.cfs_quota_us", &limit[0], 1);
    read_numbers(folder, "cpu.cfs_period_us", &limit[1], 1);
  }
  return limit[0] > 0 && limit[1] > 0 ? (limit[0] - 1) / limit[1] + 1 : INT32_MAX;
}

// `top` is the group that is mounted at `point`. In a container, that is often the container's own.
static int64_t cores_in_mount(const char *top, const char *point, const char *group,
                              bool version_2) {
  const size_t shared = strcmp(top, "/") == 0 ? 0 : strlen(top);
  const bool inside = strncmp(group, top, shared) == 0 && strncmp(group + shared, "/..", 3) != 0 &&
                      (group[shared] == '/' || group[shared] == '\0');
  char folder[PATH_BYTES];
  if (!inside || snprintf(folder, sizeof folder, "%s%s", point, group + shared) >= PATH_BYTES) {
    return INT32_MAX;
  }
  int64_t cores = cores_of_group(folder, version_2);
  for (char *slash; (slash = strrchr(folder + strlen(point), '/'));) {
    *slash = '\0';
    cores = esp_min(cores, cores_of_group(folder, version_2));
  }
  return cores;
}

// mountinfo writes spaces and backslashes as a backslash and three octal digits.
static const char *unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; from++) {
    const bool escaped = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    *to++ = (char)(escaped ? 64 * (from[1] - '0') + 8 * (from[2] - '0') + (from[3] - '0') : *from);
    if (escaped) from += 3;
  }
  *to = '\0';
  return path;
}

static bool lists_cpu(char *controllers) {
  while (controllers) {
    if (strcmp(strsep(&controllers, ","), "cpu") == 0) return true;
  }
  return false;
}

// Cuts the text into its first `count` fields. False if it has fewer.
static bool split(char *text, const char *separators, char **fields, int32_t count) {
  for (int32_t i = 0; i < count; i++) fields[i] = strsep(&text, separators);
  return fields[count - 1] != NULL;
}

// A line is "id parent device top point options... - type source options".
static int64_t cores_in_hierarchy(const char *group, bool version_2) {
  int64_t cores = INT32_MAX;
  FILE *mounts = open_in("/proc/self", "mountinfo");
  if (!mounts) return cores;
  char *line = NULL, *mount[5], *system[3];
  for (size_t room = 0; getline(&line, &room, mounts) > 0;) {
    char *dash = strstr(line, " - ");
    if (!dash || !split(dash + 3, " \n", system, 3) || !split(line, " ", mount, 5)) continue;
    if (strcmp(system[0], version_2 ? "cgroup2" : "cgroup") != 0) continue;
    if (!version_2 && !lists_cpu(system[2])) continue;
    cores =
        esp_min(cores, cores_in_mount(unescape(mount[3]), unescape(mount[4]), group, version_2));
  }
  free(line);
  (void)fclose(mounts);
  return cores;
}

// A line is "id:controllers:group", with no controllers in version 2. A group may have colons.
int32_t esp_cgroup_cores(void) {
  int64_t cores = INT32_MAX;
  FILE *groups = open_in("/proc/self", "cgroup");
  if (!groups) return INT32_MAX;
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, groups) > 0;) {
    char *group = line;
    line[strcspn(line, "\n")] = '\0';
    (void)strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    if (!group) continue;
    const bool version_2 = *controllers == '\0';
    if (version_2 || lists_cpu(controllers)) {
      cores = esp_min(cores, cores_in_hierarchy(group, version_2));
    }
  }
  free(line);
  (void)fclose(groups);
  return (int32_t)cores;
}

#else

int32_t esp_cgroup_cores(void) {
  return INT32_MAX;
}

#endif
