# How labels become codes: for people in the coding file, and for xgboost in the model.

# The lines of the coding file, one for each feature.
feature_coding <- function(fit) {
  schema <- fit$schema
  levels <- json_arrays(json_strings(unlist(schema$levels)), lengths(schema$levels), ", ")
  features <- paste0(
    "    {\"name\": ", json_strings(schema$names), ", \"kind\": ", json_strings(schema$kinds),
    ifelse(has_levels(schema), paste0(", \"levels\": ", levels), ""), "}"
  )
  c(
    "{", paste0("  \"classes\": ", json_array(json_strings(fit$classes), ", "), ","),
    paste0("  \"event\": ", json_strings(event_class(fit)), ",", recycle0 = TRUE),
    "  \"features\": [", paste(features, collapse = ",\n"), "  ]", "}"
  )
}

has_levels <- function(schema) {
  schema$kinds %in% c("factor", "ordered")
}

# The labels by which xgboost 3.1 and later recode a data frame's categories. Each feature has the
# signed bytes of its labels, where each label starts, and the labels' order by those bytes.
xgboost_categories <- function(schema) {
  counts <- lengths(schema$levels)
  labels <- as.character(unlist(schema$levels))
  feature <- rep(seq_along(counts), counts)
  ends <- cumsum(c(0, nchar(labels, "bytes")))
  before <- cumsum(c(0L, counts))
  bounds <- ends[before + 1]
  offsets <- ends[sequence(counts + 1L, before[-length(before)] + 1L)] -
    rep(bounds[-length(bounds)], counts + 1L)
  offsets <- offsets[rep(counts > 0, counts + 1L)]
  bytes <- charToRaw(paste(labels, collapse = ""))
  values <- readBin(bytes, "integer", length(bytes), size = 1)
  keys <- join_runs(sprintf("%03d", values + 128L), diff(ends), "")
  list(
    enc = json_array(paste0(
      "{\"offsets\":", json_arrays(digits_of(offsets), counts + (counts > 0)),
      ",\"values\":", json_arrays(digits_of(values), diff(bounds)), "}"
    )),
    feature_segments = I(before),
    sorted_idx = I(sequence(counts)[order(feature, keys, method = "radix")] - 1L)
  )
}
