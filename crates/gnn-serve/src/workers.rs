//! The threads that ask the model, apart from those that speak HTTP, so that a slow question holds up no connection.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, PoisonError};

use tokio::sync::oneshot;

use crate::answers::{Answer, answer, go_together};
use crate::problem::{BUSY, INTERNAL, Problem, SLOW_ANSWER};
use crate::question::{Endpoint, Question};
use crate::shared::{Shared, locked};

/// The users of one pass: the lanes of the narrowest tile of scores.
const TOGETHER: usize = 16;
/// How far down the queue their questions are looked for.
const REACH: usize = 64;

struct Job {
    endpoint: Endpoint,
    question: Question,
    reply: oneshot::Sender<Answer>,
}

#[derive(Default)]
struct Waiting {
    jobs: VecDeque<Job>,
    idle_workers: usize,
    is_closed: bool,
}

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Waiting>,
    arrived: Condvar,
}

impl Queue {
    pub fn depth(&self) -> usize {
        locked(&self.waiting).jobs.len()
    }

    /// Ends the workers.
    pub fn close(&self) {
        locked(&self.waiting).is_closed = true;
        self.arrived.notify_all();
    }

    fn push(&self, job: Job, most: usize) -> Result<(), Problem> {
        let mut waiting = locked(&self.waiting);
        if waiting.jobs.len() >= most + waiting.idle_workers {
            waiting.jobs.retain(|job| !job.reply.is_closed());
        }
        if waiting.jobs.len() >= most + waiting.idle_workers {
            return Err(BUSY.because("too many questions are waiting; try again"));
        }
        waiting.jobs.push_back(job);
        let wakes = waiting.idle_workers > 0;
        drop(waiting);
        if wakes {
            self.arrived.notify_one();
        }
        Ok(())
    }

    /// The oldest job that is still wanted, with those already waiting that go together with it. None waits for company.
    fn take(&self) -> Option<Vec<Job>> {
        let mut waiting = locked(&self.waiting);
        let first = loop {
            match waiting.jobs.pop_front() {
                _ if waiting.is_closed => return None,
                Some(job) if job.reply.is_closed() => {}
                Some(job) => break job,
                None => {
                    waiting.idle_workers += 1;
                    waiting = self.arrived.wait(waiting).unwrap_or_else(PoisonError::into_inner);
                    waiting.idle_workers -= 1;
                }
            }
        };
        // Workers that are waking up get their share.
        let most = (waiting.jobs.len() + 1).div_ceil(waiting.idle_workers + 1).min(TOGETHER);
        let (mut jobs, mut at) = (vec![first], 0);
        while jobs.len() < most && at < waiting.jobs.len().min(REACH) {
            let (first, next) = (&jobs[0], &waiting.jobs[at]);
            if go_together((first.endpoint, &first.question), (next.endpoint, &next.question))
                && !next.reply.is_closed()
            {
                jobs.extend(waiting.jobs.remove(at));
            } else {
                at += 1;
            }
        }
        Some(jobs)
    }
}

/// Has a worker answer. A question that is given up, by its client or for the time-out, is not begun any more.
pub async fn ask(shared: &Shared, endpoint: Endpoint, question: Question) -> Answer {
    let (reply, answer) = oneshot::channel();
    shared.queue.push(Job { endpoint, question, reply }, shared.limits.queue)?;
    let timeout = shared.limits.timeout;
    match tokio::time::timeout(timeout, answer).await {
        Ok(Ok(answer)) => answer,
        Ok(Err(_)) => Err(INTERNAL.because("the model failed on this question")),
        Err(_) => Err(SLOW_ANSWER.because(format_args!("there was no answer within {timeout:?}"))),
    }
}

/// Answers questions until the queue is closed.
pub fn work(shared: &Shared) {
    while let Some(jobs) = shared.queue.take() {
        let (snapshot, questions) =
            (shared.snapshot.load_full(), Vec::from_iter(jobs.iter().map(|job| &job.question)));
        // After a panic the replies are dropped, which `ask` reports, and the thread goes on.
        let answers = catch_unwind(AssertUnwindSafe(|| {
            answer(&snapshot, &shared.metrics, jobs[0].endpoint, &questions)
        }));
        shared.metrics.passes.inc();
        for (job, answer) in jobs.into_iter().zip(answers.unwrap_or_default()) {
            job.reply.send(answer).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    fn push(queue: &Queue, query: &str, most: usize) -> Option<oneshot::Receiver<Answer>> {
        let (endpoint, (reply, answer)) = (Endpoint::Recommend, oneshot::channel());
        let question = Question::from_query(endpoint, query, &Limits::default()).unwrap();
        queue.push(Job { endpoint, question, reply }, most).ok().map(|()| answer)
    }

    fn take(queue: &Queue) -> String {
        queue.take().unwrap().into_iter().map(|job| job.question.user.unwrap_or("?".into())).collect()
    }

    #[test]
    fn only_like_questions_share_a_pass_and_the_rest_keep_their_order() {
        let queue = Queue::default();
        let queries =
            ["user=a", "history=x", "user=b&k=3", "user=c&k=10", "history=x", "user=d&deny=x", "user=e&k=3"];
        let _answers = queries.map(|query| push(&queue, query, 9));
        assert_eq!([(); 4].map(|()| take(&queue)), ["ac", "??", "be", "d"]);
    }

    #[test]
    fn a_full_queue_refuses_until_someone_gives_up() {
        let queue = Queue::default();
        let [first, _second] = ["user=a", "user=b"].map(|query| push(&queue, query, 2));
        assert!(push(&queue, "user=c", 2).is_none());
        drop(first);
        let _third = push(&queue, "user=d", 2).unwrap();
        assert_eq!(take(&queue), "bd");
    }
}
