//! A model that knows only the public interface goes through every job.

#[allow(dead_code, reason = "the example has a main")]
#[path = "../../examples/markov.rs"]
mod markov;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use gnn::data::{Shares, SplitMethod};
use gnn::{Budget, Dataset, Job, Model, ReadOptions, Request, Settings, Source, Update};

/// Each user walks five steps along a ring of forty items, whose ids are not in its order.
fn walks(users: std::ops::Range<usize>) -> Source {
    let row =
        |user: usize, step: usize| format!("u{user},i{},{}\n", (user + step) % 40, 1_700_000_000 + step);
    let rows = String::from_iter(users.flat_map(|user| [3, 0, 5, 1, 4, 2].map(|step| row(user, step))));
    Source::bytes("walks.csv", format!("user,item,time\n{rows}").into())
}

fn next(model: &Model, request: Request) -> String {
    model.query(&request.k(1)).unwrap().lists[0].items[0].0.to_string()
}

#[test]
fn it_is_compared_tuned_blended_saved_updated_and_served() {
    markov::register().unwrap();
    assert!(markov::register().is_err());
    let job = Job::new("markov").unwrap().split(SplitMethod::LeaveLast, Shares::default());

    let rows = job.compare(&["markov", "popular"], walks(0..400), &mut ()).unwrap().models;
    assert_eq!(rows[0].metrics.get("ndcg@20"), Some(1.0));
    assert!(rows[1].metrics.get("ndcg@20") < Some(0.5));
    let tuning = job.tune(walks(0..400), Budget::new(Duration::MAX).trials(2), &mut ()).unwrap();
    assert!(tuning.settings["discount"].is_f64());

    let with = |name, value| {
        let mut settings = Settings::default();
        settings.set(name, value).unwrap();
        job.clone().settings(settings)
    };
    assert!(with("discount", "2").check().unwrap_err().to_string().contains("between 0 and 1"));
    assert!(with("discont", "1").check().unwrap_err().to_string().contains("not a setting"));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.gnn");
    let blend = Job::new("blend").unwrap().settings(Settings::default().parts("markov,popular".into()));
    for job in [blend.split(SplitMethod::LeaveLast, Shares::default()), with("discount", "0.5")] {
        job.run(walks(0..400), &mut ()).unwrap().0.save(&path).unwrap();
        let model = Model::load(&path).unwrap();
        assert_eq!(next(&model, Request::users(["u0"])), "i6");
        assert_eq!(next(&model, Request::history(["i7", "i20"])), "i21");
        assert_eq!(next(&model, Request::history(["i20", "i7"])), "i8");

        let today = Dataset::read(&walks(410..411), &ReadOptions::default()).unwrap();
        let (updated, _) = Update::default().rows(today).run(&model, &mut ()).unwrap();
        assert_eq!(next(&updated, Request::users(["u410"])), "i16");
    }

    let server = gnn_serve::Server::new(&path).address(([127, 0, 0, 1], 0).into()).start().unwrap();
    let (mut stream, mut reply) = (TcpStream::connect(server.address()).unwrap(), String::new());
    write!(stream, "GET /v1/recommend?user=u1&k=1 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
        .unwrap();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("\"i7\""), "{reply}");
}
