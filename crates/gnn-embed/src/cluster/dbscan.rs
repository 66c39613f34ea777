use gnn_kernels::with_best_instructions;
use rayon::prelude::*;

use super::{Clusters, squared_distance};
use crate::{Dense, Error};

/// Every pair of rows is compared, since no index helps in many dimensions.
const MOST_ROWS: usize = 100_000;
/// Rows that stay in the cache while the others stream past.
const BLOCK: usize = 32;

/// DBSCAN (Ester et al., 1996). A core point has `min_points` within `eps`, itself included; a cluster is
/// core points that chain together, and whatever lies within `eps` of them. Memory is linear in the rows.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Dbscan {
    eps: Option<f64>,
    min_points: usize,
}

impl Default for Dbscan {
    fn default() -> Self {
        Self { eps: None, min_points: 5 }
    }
}

impl Dbscan {
    /// The radius. By default, one that makes about half of the points core points.
    pub fn eps(self, eps: f64) -> Self {
        Self { eps: Some(eps), ..self }
    }

    /// The points around a core point; 5 by default.
    pub fn min_points(self, min_points: usize) -> Self {
        Self { min_points, ..self }
    }

    /// Clusters up to 100,000 rows.
    pub fn run(&self, points: &Dense) -> Result<Clusters, Error> {
        let rows = points.rows();
        Error::check_range("min_points", self.min_points, 1..=MOST_ROWS)?;
        Error::check_range("eps", self.eps.unwrap_or(0.0), 0.0..=1e18)?;
        if rows > MOST_ROWS {
            return Err(Error::TooLarge(format!(
                "dbscan compares {rows} × {rows} pairs, and its limit is {MOST_ROWS} vectors; use k-means"
            )));
        }
        let reach = self.eps.map_or_else(|| self.median_reach(points), |eps| (eps * eps) as f32);
        let everyone: Vec<usize> = (0..rows).collect();
        let is_core = have_near(points, &everyone, &everyone, reach, self.min_points);

        let (mut of_row, mut free) = (vec![None; rows], everyone);
        for first in (0..rows).filter(|&row| is_core[row]) {
            let mut frontier = Vec::from_iter(of_row[first].is_none().then_some(first));
            while !frontier.is_empty() {
                let mut reached = have_near(points, &free, &frontier, reach, 1).into_iter();
                frontier = free.extract_if(.., |_| reached.next() == Some(true)).collect();
                frontier.iter().for_each(|&row| of_row[row] = Some(first as u32));
                frontier.retain(|&row| is_core[row] && row != first);
            }
        }
        Ok(Clusters {
            eps: Some(self.eps.unwrap_or(f64::from(reach).sqrt())),
            ..Clusters::renumbered(of_row)
        })
    }

    /// The median, over evenly spread rows, of the squared radius that makes a row a core point.
    fn median_reach(&self, points: &Dense) -> f32 {
        let rows = points.rows();
        let reach = |row: usize| {
            let mut squares: Vec<f32> =
                points.iter().map(|other| squared_distance(points.row(row), other)).collect();
            *squares.select_nth_unstable_by(self.min_points.min(rows) - 1, f32::total_cmp).1
        };
        let mut reaches: Vec<f32> =
            (0..rows).into_par_iter().step_by(rows.div_ceil(512).max(1)).map(reach).collect();
        reaches.sort_unstable_by(f32::total_cmp);
        reaches.get(reaches.len() / 2).copied().unwrap_or(0.0)
    }
}

/// For each of `rows`, whether at least `enough` of `others` lie within the squared distance `reach`.
fn have_near(points: &Dense, rows: &[usize], others: &[usize], reach: f32, enough: usize) -> Vec<bool> {
    let of_block = |rows: &[usize]| {
        let mut counts = vec![0; rows.len()];
        with_best_instructions(
            #[inline(always)]
            || {
                for &other in others {
                    for (count, &row) in counts.iter_mut().zip(rows) {
                        if *count < enough {
                            *count +=
                                usize::from(squared_distance(points.row(row), points.row(other)) <= reach);
                        }
                    }
                }
            },
        );
        counts.into_iter().map(move |count| count >= enough)
    };
    rows.par_chunks(BLOCK).flat_map_iter(of_block).collect()
}
