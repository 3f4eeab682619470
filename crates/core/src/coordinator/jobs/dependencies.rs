//! Finding a cycle among the prerequisites of new jobs.

/// `edges[n]` has the places of the prerequisites of job `n`. Returns a cycle, with its first job again at the end.
pub(super) fn find_cycle(edges: &[Vec<usize>]) -> Option<Vec<usize>> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Unseen,
        OnPath,
        Cleared,
    }
    let mut visits = vec![Visit::Unseen; edges.len()];
    for root in 0..edges.len() {
        // A chain can be as long as a batch, which is too deep for recursion.
        let mut path = vec![(root, edges[root].iter())];
        while let Some((job, prerequisites)) = path.last_mut() {
            visits[*job] = Visit::OnPath;
            match prerequisites.next().map(|&next| (next, visits[next])) {
                None => {
                    visits[*job] = Visit::Cleared;
                    path.pop();
                }
                Some((next, Visit::Unseen)) => path.push((next, edges[next].iter())),
                Some((next, Visit::OnPath)) => {
                    return Some(
                        path.iter()
                            .map(|(job, _)| *job)
                            .skip_while(|&job| job != next)
                            .chain([next])
                            .collect(),
                    );
                }
                Some((_, Visit::Cleared)) => {}
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_is_found_without_the_jobs_that_only_lead_to_it() {
        assert_eq!(find_cycle(&[vec![1], vec![2], vec![3, 1], vec![]]), Some(vec![1, 2, 1]));
        assert_eq!(find_cycle(&[vec![0]]), Some(vec![0, 0]));
        assert_eq!(find_cycle(&[vec![1, 2], vec![2], vec![]]), None);
        assert_eq!(
            find_cycle(&Vec::from_iter(
                (1..=10_000).map(|next| Vec::from_iter((next < 10_000).then_some(next)))
            )),
            None
        );
    }
}
