//! Forgiving typing mistakes, and suggesting what was meant.

/// The known word that `typed` is probably a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const ALIKE: f64 = 0.75;
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|word| (strsim::jaro_winkler(&typed, &word.to_lowercase()), word));
    scored.filter(|&(score, _)| score >= ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, word)| word)
}

/// Stricter than [`nearest`], for where a wrong guess would take the place of the whole list. The key must be a few
/// letters off, or one must have the other in it.
pub fn nearest_key<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tidy = tidy_word(typed);
    let is_close = |key: &&str| {
        strsim::damerau_levenshtein(&tidy, key) <= (tidy.len().max(key.len()) / 3).max(1)
            || tidy.contains(*key)
            || key.contains(&tidy)
    };
    nearest(&tidy, known.into_iter().filter(is_close))
}

/// Words of a closed set can be typed in any case, and with `-` for `_`.
pub fn tidy_word(typed: &str) -> String {
    typed.trim().to_lowercase().replace(['-', ' '], "_")
}
