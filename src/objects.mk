BASE_C = init.o base/context.o base/pool.o base/faults.o base/simd.o base/sum.o base/threads.o \
  r/call.o r/faults.o r/gpu.o r/values.o
BASE_CUDA = cuda/device.o

GBT_C = base/sort.o \
  gbt/trainer.o gbt/tree/capacity.o gbt/data/cuts.o gbt/data/encode.o gbt/tree/record.o gbt/data/table.o gbt/predict/forest.o \
  gbt/loss/link.o gbt/predict/predict.o \
  gbt/cpu/gradient.o gbt/cpu/backend.o gbt/cpu/table.o gbt/cpu/grow.o gbt/cpu/histogram.o \
  gbt/cpu/histogram_rows.o gbt/cpu/update.o gbt/cpu/partition.o gbt/cpu/sample.o gbt/cpu/search.o \
  r/gbt_bins.o r/gbt_columns.o r/gbt_compiled.o r/gbt_numbers.o r/gbt_forest.o r/gbt_predict.o r/gbt_table.o r/gbt_train.o \
  r/gbt_fields.o
GBT_CUDA = gbt/cuda/histogram_wide.o gbt/cuda/gradient.o gbt/cuda/backend.o gbt/cuda/partition.o \
  gbt/cuda/grow.o gbt/predict/predict_cuda.o gbt/cuda/sample.o gbt/cuda/search.o \
  gbt/cuda/search_sorted.o gbt/cuda/histogram.o

EXPLAIN_C = gbt/predict/leaves.o gbt/predict/shap/cpu.o gbt/predict/shap/plan.o gbt/predict/shap/quadrature.o gbt/predict/shap/shap.o \
  r/gbt_explain.o
EXPLAIN_CUDA = gbt/predict/leaves_cuda.o gbt/predict/shap/cuda.o

# Losses and monitoring
GBT_C += base/rank.o gbt/metric/evaluator.o gbt/metric/ranks.o gbt/booster.o r/gbt_booster.o
GBT_C += gbt/base_score.o gbt/loss/cox.o gbt/loss/lambdarank.o gbt/refit.o gbt/loss/user.o
GBT_CUDA += gbt/cuda/gradient_cox.o gbt/cuda/gradient_lambdarank.o gbt/cuda/refit.o gbt/cuda/evaluate.o

# Data that is binned once
GBT_C += r/gbt_checksum.o

# Clusters
GBT_C += gbt/cluster/caller.o gbt/cluster/backend.o gbt/cluster/wire.o gbt/cluster/worker.o \
  gbt/cpu/shard.o r/gbt_cluster.o r/gbt_shard_bins.o
GBT_CUDA += gbt/cuda/shard.o

# Causal discovery
LINGAM_C = lingam/cpu/backend.o lingam/cpu/correlate.o lingam/cpu/hsic.o \
  lingam/cpu/mutual_information.o lingam/cpu/pairs.o lingam/data/batch.o lingam/data/series.o \
  lingam/data/status.o lingam/diagnostics/independence.o lingam/diagnostics/shape.o \
  lingam/direct.o lingam/edges/edges.o lingam/edges/lasso.o lingam/math/cholesky.o lingam/model.o \
  lingam/order/kernel.o lingam/order/order.o lingam/order/pwling.o lingam/order/ratios.o \
  lingam/order/search.o lingam/var/autoregression.o lingam/var/var.o r/lingam_fit.o \
  r/lingam_model.o r/lingam_values.o
LINGAM_CUDA = lingam/cuda/backend.o lingam/cuda/correlate.o lingam/cuda/hsic.o \
  lingam/cuda/mutual_information.o lingam/cuda/pairs.o

# Everything
C_OBJECTS = $(BASE_C) $(GBT_C) $(EXPLAIN_C) $(LINGAM_C)
CUDA_OBJECTS = $(BASE_CUDA) $(GBT_CUDA) $(EXPLAIN_CUDA) $(LINGAM_CUDA)
