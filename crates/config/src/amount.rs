//! Counts, money and sizes, as people type them. `none` is 0, which the API takes for no cap.

const LARGEST: f64 = 1e15;

/// `500000`, `500,000`, `500k`, `2.5M`.
pub fn tokens(text: &str) -> Result<u64, String> {
    let units = [("", 1.0), ("k", 1e3), ("m", 1e6), ("b", 1e9)];
    scaled(text, &units, 1.0, "a number of tokens; write one like 500k or 2M").map(|count| count as u64)
}

/// `5`, `$5.50`, `5 USD`.
pub fn dollars(text: &str) -> Result<f64, String> {
    let text = text.trim().strip_prefix('$').unwrap_or(text);
    scaled(
        text,
        &[("", 1.0), ("$", 1.0), ("usd", 1.0)],
        1e-6,
        "an amount of US dollars; write one like 5 or 0.50",
    )
}

/// `512M`, `4G`, `1.5 GiB`. Every unit is a power of 1024, and a bare number is bytes.
pub fn bytes(text: &str) -> Result<u64, String> {
    let spellings = ["k", "m", "g", "t"].into_iter().zip(1..).flat_map(|(letter, power)| {
        ["", "b", "i", "ib"].map(|ending| (format!("{letter}{ending}"), 1024f64.powi(power)))
    });
    let units: Vec<_> = spellings.chain([(String::new(), 1.0), ("b".to_owned(), 1.0)]).collect();
    scaled(text, &units, 1048576.0, "a size of 1M or more; write one like 512M or 4G").map(|size| size as u64)
}

fn scaled(text: &str, units: &[(impl AsRef<str>, f64)], least: f64, expected: &str) -> Result<f64, String> {
    let tidy = text.trim().to_lowercase();
    if ["none", "off", "unlimited"].contains(&tidy.as_str()) {
        return Ok(0.0);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || ".,_".contains(character);
    let (number, unit) = tidy.split_at(tidy.find(|character| !is_numeric(character)).unwrap_or(tidy.len()));
    // A comma is a decimal point to many, so it is taken only where it sets off thousands.
    let whole = number.split('.').next().unwrap_or_default();
    let is_grouped = whole.split(',').skip(1).all(|group| group.len() == 3)
        && !whole.starts_with("0,")
        && !number[whole.len()..].contains(',');
    let scale = units.iter().find(|(name, _)| name.as_ref() == unit.trim()).map(|(_, scale)| scale);
    let number = number.replace([',', '_'], "").parse::<f64>().ok().filter(|_| is_grouped);
    match number.zip(scale).map(|(number, scale)| number * scale) {
        Some(amount) if amount > LARGEST => Err(format!("it is over the limit of {LARGEST:e}")),
        Some(amount) if amount >= least => Ok(amount),
        _ => Err(format!("it is not {expected}, or `none`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_as_they_are_typed() {
        let counts =
            ["500000", "500,000", "500_000", " 500K ", "0.5m", "none"].map(|text| tokens(text).unwrap());
        assert_eq!(counts, [500_000, 500_000, 500_000, 500_000, 500_000, 0]);
        assert_eq!(["5", "$5", "5$", "5.00 USD"].map(|text| dollars(text).unwrap()), [5.0; 4]);
        assert_eq!(["1536M", "1.5g", "1.5 GiB", "1.5GB"].map(|text| bytes(text).unwrap()), [3 << 29; 4]);
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for text in ["", "0", "-5", "2,5", "0,500", "1.000,5", "5 euros", "1e3", "nan", "99999999999999999"] {
            assert!(tokens(text).is_err() && dollars(text).is_err() && bytes(text).is_err(), "{text}");
        }
        assert!(bytes("512").is_err());
    }
}
