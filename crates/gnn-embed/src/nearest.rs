use gnn_kernels::{BLOCK, DotScorer, QuantizedPrefilter, TopK};
use rayon::prelude::*;

use crate::{Dense, Error, unit_rows};

/// For each of `nodes`, the `k` other rows with the largest cosine, best first. A row of zeros has the cosine 0
/// with every other.
pub fn nearest(vectors: &Dense, nodes: &[u32], k: usize) -> Result<Vec<Vec<(u32, f32)>>, Error> {
    if nodes.iter().any(|&node| node as usize >= vectors.rows()) {
        return Err(Error::Input("a node is past the last vector".into()));
    }
    let (mut units, no_bias) = (vectors.clone(), vec![0.0; vectors.rows()]);
    unit_rows(&mut units);
    // One more, since a node is usually among its own nearest.
    let found = k.min(vectors.rows()) + 1;
    let pays = nodes.len() >= QuantizedPrefilter::WORTHWHILE
        && QuantizedPrefilter::helps(vectors.rows(), BLOCK, found);
    let prefilter = pays.then(|| QuantizedPrefilter::new(units.values(), &no_bias, units.width())).flatten();
    let of_block = |nodes: &[u32]| {
        let queries: Vec<&[f32]> = nodes.iter().map(|&node| units.row(node as usize)).collect();
        let best = prefilter
            .as_ref()
            .and_then(|prefilter| {
                prefilter.top_k((units.values(), &no_bias), &queries, found, &[], |_, _| false)
            })
            .unwrap_or_else(|| {
                let mut best = TopK::new(nodes.len(), found);
                DotScorer::new(queries.iter().copied(), units.width()).scan(
                    units.values(),
                    &no_bias,
                    &mut |tile| best.offer(&tile),
                );
                best
            });
        let others = |(list, &node): (Vec<(u32, f32)>, &u32)| {
            list.into_iter().filter(|&(other, _)| other != node).take(k).collect()
        };
        best.finish().into_iter().zip(nodes).map(others).collect::<Vec<_>>()
    };
    Ok(nodes.par_chunks(BLOCK).flat_map_iter(of_block).collect())
}
