//! The ids of the writes that were carried out.

/// Ids mostly come in sequence, so a run rarely needs more than a few ranges.
const MOST_RANGES: usize = 4096;

/// Inclusive ranges, in order and apart from each other.
#[derive(Debug, Default)]
pub struct WrittenIds(Vec<(u64, u64)>);

impl WrittenIds {
    pub fn contains(&self, id: u64) -> bool {
        self.0.get(self.place(id)).is_some_and(|&(first, _)| first <= id)
    }

    pub fn insert(&mut self, id: u64) {
        if self.contains(id) {
            return;
        }
        self.0.insert(self.place(id), (id, id));
        self.0.dedup_by(|next, range| {
            let adjoins = range.1 + 1 == next.0;
            if adjoins {
                range.1 = next.1;
            }
            adjoins
        });
        // Closing the oldest gap may swallow a very late retry, but can never let a write happen twice.
        if self.0.len() > MOST_RANGES {
            self.0[0].1 = self.0.remove(1).1;
        }
    }

    /// The first range that doesn't end before the id.
    fn place(&self, id: u64) -> usize {
        self.0.partition_point(|&(_, last)| last < id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skipped_id_stays_free_until_it_is_used() {
        let mut ids = WrittenIds::default();
        [1, 2, 4, 5, u64::MAX, 4].into_iter().for_each(|id| ids.insert(id));
        assert_eq!((0..7).filter(|&id| ids.contains(id)).collect::<Vec<_>>(), [1, 2, 4, 5]);
        ids.insert(3);
        assert_eq!(ids.0, [(1, 5), (u64::MAX, u64::MAX)]);
    }

    #[test]
    fn no_id_is_forgotten_at_the_limit() {
        let used = || (0..MOST_RANGES as u64 + 10).map(|count| count * 2);
        let mut ids = WrittenIds::default();
        used().for_each(|id| ids.insert(id));
        assert_eq!(ids.0.len(), MOST_RANGES);
        assert!(used().all(|id| ids.contains(id)));
    }
}
