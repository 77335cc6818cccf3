C_OBJECTS = \
  init.o \
  base/cgroup.o base/context.o base/faults.o base/pool.o base/rank.o base/simd.o base/sort.o \
  base/sum.o base/threads.o \
  gbt/base_score.o gbt/booster.o gbt/derive.o gbt/refit.o gbt/rounds.o gbt/rows.o gbt/schedule.o \
  gbt/scheduled_round.o gbt/trainer.o gbt/vector_leaves.o gbt/watched.o \
  gbt/cluster/backend.o gbt/cluster/caller.o gbt/cluster/wire.o gbt/cluster/worker.o \
  gbt/cpu/backend.o gbt/cpu/bins.o gbt/cpu/chunk.o gbt/cpu/derive.o gbt/cpu/exponents.o \
  gbt/cpu/gradient.o gbt/cpu/grow.o gbt/cpu/histogram.o gbt/cpu/histogram_dense.o \
  gbt/cpu/linear.o gbt/cpu/partials.o gbt/cpu/partition.o gbt/cpu/plan.o gbt/cpu/sample.o \
  gbt/cpu/screen.o gbt/cpu/search.o gbt/cpu/search_levels.o gbt/cpu/side_by_side.o gbt/cpu/steps.o \
  gbt/cpu/table.o gbt/cpu/update.o gbt/cpu/vector_leaves.o \
  gbt/data/cuts.o gbt/data/derived.o gbt/data/edges.o gbt/data/encode.o gbt/data/held_out.o \
  gbt/data/level_bits.o gbt/data/ranks.o gbt/data/table.o \
  gbt/loss/cox.o gbt/loss/curves.o gbt/loss/lambdarank.o gbt/loss/link.o gbt/loss/registry.o \
  gbt/loss/risk_order.o gbt/loss/risk_sets.o \
  gbt/metric/brier.o gbt/metric/ranks.o gbt/metric/registry.o \
  gbt/predict/forest.o gbt/predict/leaves.o gbt/predict/lines.o gbt/predict/node_weights.o \
  gbt/predict/predict.o gbt/predict/walk.o \
  gbt/predict/shap/cpu.o gbt/predict/shap/lines.o gbt/predict/shap/plan.o \
  gbt/predict/shap/quadrature.o gbt/predict/shap/shap.o \
  gbt/tree/capacity.o gbt/tree/record.o \
  lingam/direct.o lingam/model.o \
  lingam/cpu/backend.o lingam/cpu/correlate.o lingam/cpu/hsic.o lingam/cpu/mutual_information.o \
  lingam/cpu/pairs.o \
  lingam/data/batch.o lingam/data/series.o lingam/data/status.o \
  lingam/diagnostics/bandwidth.o lingam/diagnostics/dependence.o lingam/diagnostics/independence.o \
  lingam/diagnostics/landmarks.o lingam/diagnostics/low_rank.o lingam/diagnostics/shape.o \
  lingam/edges/edges.o lingam/edges/lasso.o \
  lingam/latent/equation.o lingam/latent/errors.o lingam/latent/latent.o lingam/latent/marks.o \
  lingam/latent/search.o lingam/latent/stepwise.o \
  lingam/math/cholesky.o \
  lingam/nonlinear/entropy.o lingam/nonlinear/products.o lingam/nonlinear/regress.o \
  lingam/nonlinear/spline.o lingam/nonlinear/terms.o \
  lingam/order/kernel.o lingam/order/order.o lingam/order/pwling.o lingam/order/ratios.o \
  lingam/order/search.o \
  lingam/var/autoregression.o lingam/var/var.o \
  r/call.o r/faults.o r/gbt_booster.o r/gbt_checksum.o r/gbt_cluster.o r/gbt_columns.o \
  r/gbt_curves.o r/gbt_derived.o r/gbt_explain.o r/gbt_fields.o r/gbt_held_out.o r/gbt_learn.o \
  r/gbt_lines.o r/gbt_loss.o r/gbt_node_weights.o r/gbt_numbers.o r/gbt_predict.o \
  r/gbt_predictors.o r/gbt_schedule.o r/gbt_scoring.o r/gbt_shard_bins.o r/gbt_steps.o \
  r/gbt_table.o r/gbt_train.o r/gbt_trained.o r/gpu.o r/lingam_fit.o r/lingam_latent.o \
  r/lingam_model.o r/lingam_nonlinear.o r/lingam_values.o r/values.o

CUDA_OBJECTS = \
  cuda/device.o \
  gbt/cuda/admit.o gbt/cuda/backend.o gbt/cuda/booster.o gbt/cuda/derive.o gbt/cuda/evaluate.o \
  gbt/cuda/evaluate_ndcg.o gbt/cuda/evaluate_ranked.o gbt/cuda/gradient.o gbt/cuda/gradient_cox.o \
  gbt/cuda/gradient_lambdarank.o gbt/cuda/gradient_risk_sets.o gbt/cuda/grow.o \
  gbt/cuda/histogram_narrow.o gbt/cuda/histogram_wide.o gbt/cuda/linear.o gbt/cuda/overlap.o \
  gbt/cuda/partition.o gbt/cuda/queries.o gbt/cuda/refit.o gbt/cuda/sample.o gbt/cuda/search.o \
  gbt/cuda/search_sorted.o gbt/cuda/sets.o gbt/cuda/side_by_side.o gbt/cuda/steps.o \
  gbt/cuda/stream.o gbt/cuda/stream_rows.o gbt/cuda/update.o gbt/cuda/vector_leaves.o \
  gbt/predict/forest_cuda.o gbt/predict/leaves_cuda.o gbt/predict/lines_cuda.o \
  gbt/predict/node_weights_cuda.o gbt/predict/predict_cuda.o gbt/predict/uncoded_cuda.o \
  gbt/predict/shap/cuda.o \
  lingam/cuda/backend.o lingam/cuda/correlate.o lingam/cuda/hsic.o \
  lingam/cuda/mutual_information.o lingam/cuda/pairs.o
