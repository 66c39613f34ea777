use gnn_graph::{Item, Pattern, User, best_pairs};
use gnn_kernels::TopK;
use gnn_recommend::{DotProduct, Filter, Table, top_k};

use crate::Error;

/// The candidates that are listed at a time.
const CANDIDATES: usize = 1 << 22;
const FIRST_NODES: usize = 256;

/// A vector for each node, whose inner products score the edges that a graph lacks.
pub(super) struct Products {
    products: DotProduct,
    /// Each node's neighbours, and itself.
    known: Pattern,
    sides: Option<Vec<bool>>,
}

impl Products {
    pub fn new(vectors: Table, edges: &Pattern, sides: Option<Vec<bool>>) -> Result<Self, Error> {
        let nodes = edges.rows();
        let known = Pattern::from_pairs(
            (nodes, nodes),
            edges.pairs().chain((0..nodes as u32).map(|node| (node, node))),
        )?;
        Ok(Self { products: DotProduct::new(vectors.clone(), vectors, vec![0.0; nodes])?, known, sides })
    }

    /// A row for each node.
    pub fn vectors(&self) -> &Table {
        self.products.user_vectors()
    }

    /// The `k` likeliest missing edges of the whole graph, best first, each pair once, as (node, node, score).
    pub fn missing(&self, k: usize) -> Result<Vec<(u32, u32, f32)>, Error> {
        let length = |node: u32| {
            self.vectors().row(node as usize).iter().map(|value| value * value).sum::<f32>().sqrt()
        };
        let mut nodes = Vec::from_iter((0..self.known.rows() as u32).map(|node| (node, length(node))));
        nodes.sort_unstable_by(TopK::best_first);
        let longest = nodes.first().map_or(0.0, |node| node.1);
        nodes.retain(|&(node, _)| k > 0 && self.sides.as_ref().is_none_or(|sides| !sides[node as usize]));
        let (filter, mut best) = (self.partners_of(self.sides.as_ref().map(|_| false)), Vec::new());
        // The first few nodes usually set a bar that leaves out most others.
        let (mut rest, mut size, most) = (&nodes[..], FIRST_NODES, (CANDIDATES / k.max(1)).clamp(1, 4096));
        while let Some(block) =
            rest.split_off(..rest.len().min(size).min(most)).filter(|block| !block.is_empty())
        {
            size = 2 * block.len();
            // A score is at most the product of two lengths. A pair within one set turns up at its longer end.
            let bound = block[0].1 * if self.sides.is_some() { longest } else { block[0].1 };
            let least = best.get(k - 1).map_or(f32::NEG_INFINITY, |&(_, _, score)| score);
            if least > 1.0001 * bound {
                break;
            }
            let users = Vec::from_iter(block.iter().map(|&(node, _)| User(node)));
            for (&User(node), list) in
                users.iter().zip(top_k(&self.products, &self.known, &users, k, &filter)?)
            {
                let edge = |(Item(other), score)| match self.sides.is_some() || node < other {
                    true => (node, other, score),
                    false => (other, node, score),
                };
                best.extend(list.into_iter().filter(|best| best.1 >= least).map(edge));
            }
            best = best_pairs(best, k);
        }
        Ok(best)
    }

    fn partners_of(&self, side: Option<bool>) -> Filter {
        let own = self.sides.iter().flat_map(|sides| (0..).zip(sides)).filter(|(_, its)| Some(**its) == side);
        Filter::new().deny(own.map(|(node, _)| Item(node)))
    }
}
