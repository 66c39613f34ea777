//! Groups of near vectors, by Euclidean distance.

mod dbscan;
mod k_means;

pub use dbscan::Dbscan;
pub use k_means::KMeans;

/// A cluster for each row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Clusters {
    /// Each row's cluster, or `None` for noise. Clusters are numbered from 0 in the order of their first rows.
    pub of_row: Vec<Option<u32>>,
    /// The number of rows in each cluster.
    pub sizes: Vec<usize>,
    /// For k-means, the sum of squared distances to the centres.
    pub inertia: Option<f64>,
    /// For DBSCAN, the radius used.
    pub eps: Option<f64>,
}

impl Clusters {
    /// From any numbering below the number of rows.
    fn renumbered(mut of_row: Vec<Option<u32>>) -> Self {
        let (mut numbers, mut sizes) = (vec![None; of_row.len()], Vec::new());
        for cluster in of_row.iter_mut().flatten() {
            *cluster = *numbers[*cluster as usize].get_or_insert_with(|| {
                sizes.push(0);
                sizes.len() as u32 - 1
            });
            sizes[*cluster as usize] += 1;
        }
        Self { of_row, sizes, inertia: None, eps: None }
    }
}

/// Summed in sixteen lanes, which vectorises.
#[inline(always)]
fn squared_distance(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..16 {
            sums[lane] += (left[lane] - right[lane]) * (left[lane] - right[lane]);
        }
    }
    let rest: f32 =
        left_rest.iter().zip(right_rest).map(|(left, right)| (left - right) * (left - right)).sum();
    sums.as_chunks::<4>().0.iter().map(|four| (four[0] + four[2]) + (four[1] + four[3])).sum::<f32>() + rest
}
