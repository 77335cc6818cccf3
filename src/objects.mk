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
