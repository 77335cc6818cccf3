# Arguments that a function does not have, and what to write instead.

# Refuses whatever reached `...`. `.known` are the argument names to suggest from. A named element
# is another package's argument, with either our name for it or a sentence of advice.
check_dots_empty <- function(..., .known) {
  if (...length() == 0) {
    return(invisible())
  }
  names <- c(...names(), character(...length()))[seq_len(...length())]
  check_each(unique(replace(names, is.na(names), "")), abort_unknown_argument, .known)
}

abort_unknown_argument <- function(name, known) {
  if (!nzchar(name)) {
    abort("There is an unnamed argument too many. Give it a name.")
  }
  meant <- nearest_name(name, known)
  advice <- if (length(meant) == 0) {
    ""
  } else if (endsWith(meant, ".")) {
    " {meant}"
  } else {
    " Did you mean {.arg {meant}}?"
  }
  abort(paste0("Unknown argument {.arg {name}}.", advice))
}

# The element of `known` of which `name` is a misspelling or the start, if there is one. An element
# that has a name is found by that.
nearest_name <- function(name, known) {
  known <- known[known != "..."]
  own <- if (is.null(names(known))) rep(TRUE, length(known)) else !nzchar(names(known))
  plain <- function(text) gsub("[._ ]", "", tolower(text))
  spellings <- plain(replace(known, !own, names(known)[!own]))
  typed <- plain(name)
  distance <- drop(utils::adist(typed, spellings))
  related <- distance <= (nchar(typed) + 1) %/% 5
  swapped <- which(distance == 2)
  related[swapped] <- related[swapped] | sort_letters(spellings[swapped]) == sort_letters(typed)
  related <- related | (own & nchar(typed) >= 3 & startsWith(spellings, typed))
  unname(known[related][which.min(distance[related])])
}

sort_letters <- function(words) {
  vapply(strsplit(words, ""), function(word) paste(sort(word, method = "radix"), collapse = ""), "")
}
