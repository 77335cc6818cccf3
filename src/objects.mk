BASE_C = init.o base/context.o base/pool.o base/faults.o base/simd.o base/sum.o base/threads.o \
  r/call.o r/faults.o r/gpu.o r/values.o
BASE_CUDA = cuda/device.o

GBT_C = base/sort.o \
  gbt/boost.o gbt/capacity.o gbt/edges.o gbt/encode.o gbt/forest.o gbt/layout.o gbt/model.o \
  gbt/objective.o gbt/predict.o \
  gbt/cpu/derive.o gbt/cpu/engine.o gbt/cpu/groups.o gbt/cpu/grow.o gbt/cpu/histogram.o \
  gbt/cpu/add_rows.o gbt/cpu/advance.o gbt/cpu/partition.o gbt/cpu/sample.o gbt/cpu/search.o \
  r/gbt_bins.o r/gbt_columns.o r/gbt_compiled.o r/gbt_numbers.o r/gbt_forest.o r/gbt_predict.o r/gbt_table.o r/gbt_train.o \
  r/gbt_fields.o
GBT_CUDA = cuda/gbt/bands.o cuda/gbt/derive.o cuda/gbt/engine.o cuda/gbt/partition.o \
  cuda/gbt/plan.o cuda/gbt/predict.o cuda/gbt/sample.o cuda/gbt/search.o \
  cuda/gbt/search_sorted.o cuda/gbt/slices.o

EXPLAIN_C = gbt/leaves.o gbt/shap/cpu.o gbt/shap/plan.o gbt/shap/quadrature.o gbt/shap/shap.o \
  r/gbt_explain.o
EXPLAIN_CUDA = cuda/gbt/leaves.o cuda/gbt/shap.o

# Losses and monitoring
GBT_C += base/rank.o gbt/metric.o gbt/metric_ranked.o gbt/monitor.o r/gbt_watch.o
GBT_C += gbt/constant.o gbt/cox.o gbt/lambdarank.o gbt/refit.o gbt/user.o
GBT_CUDA += cuda/gbt/cox.o cuda/gbt/lambdarank.o cuda/gbt/refit.o cuda/gbt/watch.o

# Data that is binned once
GBT_C += r/gbt_checksum.o

# Clusters
GBT_C += gbt/cluster/caller.o gbt/cluster/engine.o gbt/cluster/wire.o gbt/cluster/worker.o \
  gbt/cpu/shard.o r/gbt_cluster.o r/gbt_shard_bins.o
GBT_CUDA += cuda/gbt/shard.o

# Causal discovery
LINGAM_C = lingam/autoregression.o lingam/bandwidth.o lingam/batch.o lingam/candidates.o \
  lingam/collinear.o lingam/cpu.o lingam/cpu_correlate.o lingam/cpu_dependence.o \
  lingam/cpu_pairs.o lingam/direct.o lingam/edges.o lingam/effects.o lingam/hsic.o lingam/kernel.o \
  lingam/lasso.o lingam/ledger.o lingam/linear.o lingam/model.o lingam/order.o lingam/race.o \
  lingam/scan.o lingam/series.o lingam/shape.o lingam/var.o lingam/var_bootstrap.o \
  r/lingam_fit.o r/lingam_model.o r/lingam_values.o
LINGAM_CUDA = cuda/lingam_correlate.o cuda/lingam_dependence.o cuda/lingam_engine.o \
  cuda/lingam_hsic.o cuda/lingam_pairs.o

# Everything
C_OBJECTS = $(BASE_C) $(GBT_C) $(EXPLAIN_C) $(LINGAM_C)
CUDA_OBJECTS = $(BASE_CUDA) $(GBT_CUDA) $(EXPLAIN_CUDA) $(LINGAM_CUDA)
