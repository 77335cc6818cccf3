// A fit whose rows lie on workers.
//
// The caller runs the usual trainer, on a backend (backend.c) whose table has no rows. For every
// sum over rows, that sends each worker the same request and adds up the replies. The sums are of
// integers, so the model cannot depend on how the rows are divided. All decisions are the caller's:
// a worker never searches, and knows a node only as a range of its own rows.
//
// A message is a series of requests, each a header and then the arrays that its kind lists. Their
// replies come back as one, in the same order.
#ifndef ESP_GBT_CLUSTER_PROTOCOL_H
#define ESP_GBT_CLUSTER_PROTOCOL_H

#include "gbt/cluster/wire.h"
#include "gbt/tree/grow.h"

typedef enum {
  GBT_ASK_SUMS,       // a constant for each score -> `count` exact sums of the gbt_terms `step`
  GBT_ASK_START,      // the base scores, the tie width
  GBT_ASK_SAMPLE,     // the counts of the stage before `step`, if any -> those of this stage
  GBT_ASK_HISTOGRAMS, // `count` expansions, level sets -> their nodes' row counts and histograms
  GBT_ASK_TREES,      // roots, `count` routes and as many values, level sets
  GBT_ASK_REFIT,      // `count` nodes of a refit -> the totals of pass `step`
  GBT_ASK_UPDATE,     // nothing: the last trees are added to the scores
  GBT_ASK_EVALUATE    // nothing -> an exact sum of the weights, and one for each metric
} gbt_request_kind;

typedef struct {
  gbt_request_kind kind;
  int32_t step, count;
  int64_t level_words;
} gbt_request;

// An expansion, as far as the rows are concerned.
typedef struct {
  gbt_route route;
  int32_t parent; // GBT_NONE for a root
  int32_t first, output, depth;
  bool summed[2]; // whether the left node's histogram is wanted, and the right one's
} gbt_remote_expansion;

// Where the parts of the reply to GBT_ASK_HISTOGRAMS start, and where it ends, in words.
typedef struct {
  int64_t sums, counts, end;
} gbt_histogram_reply;

static inline gbt_histogram_reply gbt_lay_out_reply(const gbt_remote_expansion *expansions,
                                                    int32_t count, int64_t slot_bins,
                                                    bool counts_rows) {
  int64_t bins = 0;
  for (int32_t i = 0; i < count; i++)
    bins += (expansions[i].summed[0] + expansions[i].summed[1]) * slot_bins;
  gbt_histogram_reply reply = {.sums = gbt_wire_words(2 * (int64_t)sizeof(int32_t) * count)};
  reply.counts = reply.sums + gbt_wire_words(bins * (int64_t)sizeof(gbt_pair));
  reply.end = reply.counts + (counts_rows ? gbt_wire_words(bins * (int64_t)sizeof(int32_t)) : 0);
  return reply;
}

static inline gbt_histogram gbt_histograms_in(uint64_t *reply, gbt_histogram_reply parts) {
  return (gbt_histogram){(gbt_pair *)(void *)(reply + parts.sums),
                         parts.end > parts.counts ? (int32_t *)(reply + parts.counts) : NULL};
}

#endif
