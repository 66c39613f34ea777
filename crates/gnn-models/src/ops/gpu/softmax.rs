//! The sampled softmax on cosines. Logits are computed twice, by user and by negative, and never stored.
//!
//! A thread keeps its own unit vector and its sum in registers. The threads of a workgroup belong to one group of users, so they
//! fetch the other vectors together, a tile at a time, into shared memory.

use burn::cubecl::{self, prelude::*};
use burn_cubecl::tensor::CubeTensor;
use gnn_kernels::Contrast;

use super::elementwise::total;
use super::launch::{GROUP, Gpu, Quad, bind, group, shape};
use super::sums::{DeviceRows, Sum};

/// The size of a tile. That is 8 KiB, half of the shared memory that WebGPU promises.
const TILE_QUADS: usize = 512;

pub(super) fn loss_and_gradient(
    table: &CubeTensor,
    batch: &Contrast,
    temperature: f32,
) -> (CubeTensor, CubeTensor) {
    let (gpu, (rows, width), users) = (Gpu::of(table), shape(table), batch.users());
    let (client, quads, sharpness) = (&gpu.client, width.div_ceil(4), temperature.recip());
    let (units, inverse_lengths) = (gpu.table(rows, 4 * quads), gpu.list(rows));
    // A longer vector has the logits of a lower temperature.
    let lengths = gpu.upload(&Vec::from_iter((0..rows).map(|row| batch.sharpness(row))));
    unit_rows::launch(
        client,
        gpu.groups(rows),
        group(),
        bind(table),
        bind(&lengths),
        bind(&units),
        bind(&inverse_lengths),
        rows,
        width,
        4 * quads,
    );

    let pairs_by_user =
        batch.partners().offsets()[..=users].windows(2).map(|span| (span[1] - span[0]) as f32);
    let (pairs, negatives) = (gpu.upload(&Vec::from_iter(pairs_by_user)), gpu.upload(batch.negatives()));
    let groups = || GroupsLaunch::new(users, batch.group_size(), batch.negatives_per_group(), sharpness);
    let (draws, normalisers) = (batch.negatives().len(), gpu.list(users));
    // Each group has whole workgroups.
    let workgroups =
        |each: usize| gpu.groups(users.div_ceil(batch.group_size()) * each.next_multiple_of(GROUP));
    let tile_rows = (TILE_QUADS / quads).min(GROUP);
    let (user_pushes, negative_pushes) = (gpu.table(users, 4 * quads), gpu.table(draws, 4 * quads));
    {
        let [units, negatives, pairs, normalisers, pushes] =
            [&units, &negatives, &pairs, &normalisers, &user_pushes].map(bind);
        push_users::launch(
            client,
            workgroups(batch.group_size()),
            group(),
            units,
            negatives,
            pairs,
            normalisers,
            pushes,
            groups(),
            quads,
            tile_rows,
        );
    }
    {
        let [units, negatives, pairs, normalisers, pushes] =
            [&units, &negatives, &pairs, &normalisers, &negative_pushes].map(bind);
        push_negatives::launch(
            client,
            workgroups(batch.negatives_per_group()),
            group(),
            units,
            negatives,
            pairs,
            normalisers,
            pushes,
            groups(),
            quads,
            tile_rows,
        );
    }

    let pulls = DeviceRows::of_links(&gpu, batch.partners()).sum(Sum::times(-1.0), &units);
    let losses = gpu.list(users);
    {
        let [units, pulls, pairs, normalisers, losses] =
            [&units, &pulls, &pairs, &normalisers, &losses].map(bind);
        user_losses::launch(
            client,
            gpu.groups(users),
            group(),
            units,
            pulls,
            pairs,
            normalisers,
            losses,
            groups(),
            quads,
        );
    }
    let with_pulls = Sum { plus: Some((1.0, &pulls)), ..Sum::times(1.0) };
    let slopes = DeviceRows::of_links(&gpu, batch.draws()).sum(with_pulls, &negative_pushes);
    let (gradient, share) = (gpu.table(rows, width), 1.0 / batch.pairs() as f32);
    let [units, slopes, pushes, scales, out] =
        [&units, &slopes, &user_pushes, &inverse_lengths, &gradient].map(bind);
    across::launch(
        client,
        gpu.groups(rows),
        group(),
        units,
        slopes,
        pushes,
        scales,
        out,
        rows,
        users,
        width,
        4 * quads,
        share * sharpness,
    );
    (total(losses, share), gradient)
}

#[derive(CubeLaunch, CubeType)]
struct Groups {
    users: usize,
    users_each: usize,
    negatives_each: usize,
    /// One over the temperature.
    sharpness: f32,
}

/// The rows at these lengths, padded with zeros, and the factors that made them so; zero for a row of zeros.
#[cube(launch)]
fn unit_rows(
    table: &[f32],
    lengths: &[f32],
    units: &mut [f32],
    inverse_lengths: &mut [f32],
    rows: usize,
    width: usize,
    padded: usize,
) {
    if ABSOLUTE_POS < rows {
        let mut square = 0.0f32;
        for at in ABSOLUTE_POS * width..(ABSOLUTE_POS + 1) * width {
            square += table[at] * table[at];
        }
        let mut scale = 0.0f32;
        if square >= 1.2e-38 {
            scale = lengths[ABSOLUTE_POS] * square.sqrt() / square;
        }
        inverse_lengths[ABSOLUTE_POS] = scale;
        for column in 0..width {
            units[ABSOLUTE_POS * padded + column] = scale * table[ABSOLUTE_POS * width + column];
        }
        for column in width..padded {
            units[ABSOLUTE_POS * padded + column] = 0.0;
        }
    }
}

#[cube]
pub(super) fn load_row(table: &[Quad], row: usize, scale: f32, #[comptime] quads: usize) -> Array<Quad> {
    let mut values = Array::<Quad>::new(quads);
    #[unroll]
    for quad in 0..quads {
        values[quad] = Quad::new(scale) * table[row * quads + quad];
    }
    values
}

#[cube]
pub(super) fn dot_with_row(own: &Array<Quad>, table: &[Quad], row: usize, #[comptime] quads: usize) -> f32 {
    let mut sum = Quad::new(0.0);
    #[unroll]
    for quad in 0..quads {
        sum += own[quad] * table[row * quads + quad];
    }
    sum.vector_sum()
}

#[cube]
fn zero_row(#[comptime] quads: usize) -> Array<Quad> {
    let mut values = Array::<Quad>::new(quads);
    #[unroll]
    for quad in 0..quads {
        values[quad] = Quad::new(0.0);
    }
    values
}

/// A thread's group, and its place among that group's `each` members. Past the last, it only helps to fetch.
#[cube]
fn place_in_group(each: usize) -> (usize, usize) {
    let workgroups = each.div_ceil(GROUP);
    (CUBE_POS / workgroups, CUBE_POS % workgroups * GROUP + UNIT_POS as usize)
}

/// All threads copy `count` rows into the `tile`: those from `first` on, or else those that `picked` has from there on.
#[cube]
fn fetch_tile(
    tile: &mut [Quad],
    units: &[Quad],
    picked: &[u32],
    first: usize,
    count: usize,
    #[comptime] picks: bool,
    #[comptime] quads: usize,
) {
    sync_cube();
    #[unroll]
    for round in 0..comptime!(TILE_QUADS / GROUP) {
        let at = round * GROUP + UNIT_POS as usize;
        if at < count * quads {
            let mut row = first + at / quads;
            if picks {
                row = picked[row] as usize;
            }
            tile[at] = units[row * quads + at % quads];
        }
    }
    sync_cube();
}

/// For each user: the log of the normaliser, and the mean of the negatives under the softmax, times the pairs.
#[cube(launch)]
fn push_users(
    units: &[Quad],
    negatives: &[u32],
    pairs: &[f32],
    normalisers: &mut [f32],
    pushes: &mut [Quad],
    groups: Groups,
    #[comptime] quads: usize,
    #[comptime] tile_rows: usize,
) {
    let (group, place) = place_in_group(groups.users_each);
    let mut tile = Shared::<[Quad]>::new_slice(TILE_QUADS);
    if group * groups.users_each < groups.users {
        let user = group * groups.users_each + place;
        let own = load_row(units, user.min(groups.users - 1), groups.sharpness, quads);
        let mut push = zero_row(quads);
        // Sums are relative to the largest logit so far, which keeps them from overflowing.
        let mut peak = groups.sharpness * -4.0f32;
        let mut sum = 0.0f32;
        for nth in 0..groups.negatives_each.div_ceil(tile_rows) {
            let count = (groups.negatives_each - nth * tile_rows).min(tile_rows);
            let first = group * groups.negatives_each + nth * tile_rows;
            fetch_tile(&mut tile, units, negatives, first, count, true, quads);
            for row in 0..count {
                let logit = dot_with_row(&own, &tile, row, quads);
                let higher = peak.max(logit);
                let (kept, odds) = ((peak - higher).exp(), (logit - higher).exp());
                peak = higher;
                sum = kept * sum + odds;
                #[unroll]
                for quad in 0..quads {
                    push[quad] = Quad::new(kept) * push[quad] + Quad::new(odds) * tile[row * quads + quad];
                }
            }
        }
        if place < groups.users_each && user < groups.users {
            normalisers[user] = peak + sum.ln();
            #[unroll]
            for quad in 0..quads {
                pushes[user * quads + quad] = Quad::new(pairs[user] / sum) * push[quad];
            }
        }
    }
}

/// For each drawn negative: the sum of its group's users, each weighted by its pairs and that negative's share.
#[cube(launch)]
fn push_negatives(
    units: &[Quad],
    negatives: &[u32],
    pairs: &[f32],
    normalisers: &[f32],
    pushes: &mut [Quad],
    groups: Groups,
    #[comptime] quads: usize,
    #[comptime] tile_rows: usize,
) {
    let (group, place) = place_in_group(groups.negatives_each);
    let mut tile = Shared::<[Quad]>::new_slice(TILE_QUADS);
    if group * groups.users_each < groups.users {
        let draw = group * groups.negatives_each + place.min(groups.negatives_each - 1);
        let own = load_row(units, negatives[draw] as usize, groups.sharpness, quads);
        let mut push = zero_row(quads);
        let members = (groups.users - group * groups.users_each).min(groups.users_each);
        for nth in 0..members.div_ceil(tile_rows) {
            let count = (members - nth * tile_rows).min(tile_rows);
            let first = group * groups.users_each + nth * tile_rows;
            fetch_tile(&mut tile, units, negatives, first, count, false, quads);
            for row in 0..count {
                let logit = dot_with_row(&own, &tile, row, quads);
                let weight = pairs[first + row] * (logit - normalisers[first + row]).exp();
                #[unroll]
                for quad in 0..quads {
                    push[quad] += Quad::new(weight) * tile[row * quads + quad];
                }
            }
        }
        if place < groups.negatives_each {
            #[unroll]
            for quad in 0..quads {
                pushes[draw * quads + quad] = push[quad];
            }
        }
    }
}

/// `pulls` holds minus the sum of each row's partners.
#[cube(launch)]
fn user_losses(
    units: &[Quad],
    pulls: &[Quad],
    pairs: &[f32],
    normalisers: &[f32],
    losses: &mut [f32],
    groups: Groups,
    quads: usize,
) {
    if ABSOLUTE_POS < groups.users {
        let mut sum = Quad::new(0.0);
        for at in ABSOLUTE_POS * quads..(ABSOLUTE_POS + 1) * quads {
            sum += units[at] * pulls[at];
        }
        losses[ABSOLUTE_POS] =
            pairs[ABSOLUTE_POS] * normalisers[ABSOLUTE_POS] + groups.sharpness * sum.vector_sum();
    }
}

/// Through the scaling to unit length, only the part of a slope across the vector counts.
#[cube(launch)]
fn across(
    units: &[f32],
    slopes: &[f32],
    user_pushes: &[f32],
    inverse_lengths: &[f32],
    gradient: &mut [f32],
    rows: usize,
    users: usize,
    width: usize,
    padded: usize,
    share: f32,
) {
    if ABSOLUTE_POS < rows {
        let (start, is_user) = (ABSOLUTE_POS * padded, ABSOLUTE_POS < users);
        let mut along = 0.0f32;
        let mut square = 1e-20f32;
        for at in start..start + width {
            along += units[at] * whole_slope(slopes, user_pushes, at, is_user);
            square += units[at] * units[at];
        }
        along /= square;
        for column in 0..width {
            let slope =
                whole_slope(slopes, user_pushes, start + column, is_user) - along * units[start + column];
            gradient[ABSOLUTE_POS * width + column] = share * inverse_lengths[ABSOLUTE_POS] * slope;
        }
    }
}

#[cube]
fn whole_slope(slopes: &[f32], user_pushes: &[f32], at: usize, is_user: bool) -> f32 {
    let mut slope = slopes[at];
    if is_user {
        slope += user_pushes[at];
    }
    slope
}
