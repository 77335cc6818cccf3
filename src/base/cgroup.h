// The CPU quota of Linux's control groups, by which containers and systemd limit a process.
#ifndef ESP_BASE_CGROUP_H
#define ESP_BASE_CGROUP_H

#include "base/portable.h"

// The least quota of this process's group and those above it, in cores, rounded up. INT32_MAX if
// there is none. For tests, ESPALIER_SYSTEM_ROOT names a folder to read in place of "/".
int32_t esp_cgroup_cores(void);

#endif
