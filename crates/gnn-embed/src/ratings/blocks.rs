//! Ratings in a grid of blocks (Gemulla et al., 2011). Those on a diagonal share no user and no item, so they train side by side
//! with the result of any order.

use gnn_graph::Random;
use gnn_kernels::{Rated, UserDay, UserRatings};
use gnn_recommend::ratings::{Ratings, Timeline, day_of};
use rand::seq::SliceRandom;

/// A smaller block is not worth a task.
const FEWEST_RATINGS: usize = 1 << 15;
const MOST_GROUPS: usize = 16;

/// The ratings of one group of users for one group of items.
pub(super) struct Block {
    pub visits: Vec<UserRatings>,
    pub ratings: Vec<Rated>,
}

impl Block {
    pub fn shuffle(&mut self, random: &mut Random) {
        for visit in &self.visits {
            self.ratings[visit.start as usize..visit.end as usize].shuffle(random);
        }
        self.visits.shuffle(random);
    }
}

/// The groups on each side of the grid. Number n is in group n mod that, at n over that.
pub(super) fn groups_for(ratings: usize) -> usize {
    1 << (ratings / FEWEST_RATINGS).isqrt().clamp(1, MOST_GROUPS).ilog2()
}

/// The days on which a user rated, rising.
pub(super) fn days_of(ratings: &Ratings, user: usize) -> Vec<i64> {
    let times = ratings.times.map_or(&[][..], |times| &times[ratings.pattern.span(user)]);
    let mut days = Vec::from_iter(times.iter().map(|&time| day_of(time)));
    days.sort_unstable();
    days.dedup();
    days
}

/// One group of users: its block for each group of items, and with a timeline its users' days.
pub(super) fn row_of_grid(
    ratings: &Ratings,
    timeline: Option<&Timeline>,
    group: usize,
    groups: usize,
) -> (Vec<Block>, Vec<UserDay>) {
    // Growing the blocks would leave the allocator with holes as large as they are.
    let mut sizes = vec![0; groups];
    for user in (group..ratings.pattern.rows()).step_by(groups) {
        ratings.pattern.row(user).iter().for_each(|&item| sizes[item as usize % groups] += 1);
    }
    let users = ratings.pattern.rows().div_ceil(groups);
    let block = |size: usize| Block {
        visits: Vec::with_capacity(size.min(users)),
        ratings: Vec::with_capacity(size),
    };
    let (mut blocks, mut days) = (Vec::from_iter(sizes.into_iter().map(block)), Vec::new());
    for (row, user) in (0..).zip((group..ratings.pattern.rows()).step_by(groups)) {
        let (own_days, first_day) = (timeline.map_or(Vec::new(), |_| days_of(ratings, user)), days.len());
        days.extend(timeline.into_iter().flat_map(|timeline| {
            let describe = move |&day| UserDay {
                bias: 0.0,
                distance: timeline.distance(user, day),
                bin: timeline.bin(day) as u32,
            };
            own_days.iter().map(describe)
        }));
        for entry in ratings.pattern.span(user) {
            let item = ratings.pattern.indices()[entry] as usize;
            let day =
                ratings.times.map_or(0, |times| own_days.partition_point(|&day| day < day_of(times[entry])));
            let Block { visits, ratings: rated } = &mut blocks[item % groups];
            let start = rated.len() as u32;
            rated.push(Rated {
                item: (item / groups) as u32,
                day: (first_day + day) as u32,
                value: ratings.standard(entry),
            });
            match visits.last_mut().filter(|visit| visit.user == row) {
                Some(visit) => visit.end += 1,
                None => visits.push(UserRatings { user: row, start, end: start + 1 }),
            }
        }
    }
    (blocks, days)
}
