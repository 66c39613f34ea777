//! Truncated eigenproblems and SVDs of operators that are never stored.

mod eigen;
mod svd;
mod tall;

pub use eigen::{Eigenpairs, Goal, Operator, largest_eigenpairs};
pub use svd::{align_with_axes, factorise, principal_axes, scaled_left_vectors, truncate_product, whiten};
pub use tall::{
    for_panels, inner_product_table, last_rows_of_inverse, multiply_by_panels, product, project_out,
    random_table, solve_positive,
};
