use gnn_data::{DateOrder, Need};

use crate::{assert_refused, disliked, options, pairs, read};

const JANUARY_31: i64 = 1_706_659_200;
const DAY: i64 = 86_400;

fn dated(times: &[&str]) -> String {
    let rows = times.iter().enumerate().map(|(item, time)| format!("u\t{item}\t{time}\n"));
    format!("user\titem\tdate\n{}", rows.collect::<String>())
}

fn times(text: &[&str]) -> Vec<i64> {
    read(dated(text), options().times(Need::Required)).interactions().times().unwrap().to_vec()
}

#[test]
fn a_needed_rating_must_be_a_number() {
    let needed = || options().ratings(Need::Required);
    assert_refused("u,a,4\nu,b,-\nv,a,nan\n", needed(), &["data.csv, line 2", "column 3", "\"-\""]);
    assert_refused("u,a,4\nu,b,2\nv,a,nan\n", needed(), &["data.csv, line 3", "column 3", "\"nan\""]);
    assert_refused("u,a,-\nu,b,2\nv,a,1\n", options().min_rating(2.0), &["line 1"]);
    assert_refused("u,a\n", options().min_rating(2.0), &["`rating_column`"]);
}

#[test]
fn an_unused_column_cannot_fail_the_job() {
    let data = read("u,a,4,soon\nu,b,-,5\n", options());
    assert_eq!(pairs(&data), ["u>a", "u>b"]);
    assert_eq!((data.interactions().ratings(), data.interactions().times()), (None, None));
    assert!(data.summary().to_string().contains("ratings not kept (line 2"));
}

#[test]
fn rows_below_the_least_rating_are_dislikes() {
    let data = read("u;a;2,5\nv;b;3,5\nv;c;3.2e+00\n", options().min_rating(3.0));
    assert_eq!(pairs(&data), ["v>b", "v>c"]);
    assert_eq!(data.interactions().ratings(), Some(&[3.5, 3.2][..]));
    assert_eq!((disliked(&data), data.summary().set_aside()), (vec!["u>a".into()], 1));
}

#[test]
fn a_repeated_pair_has_its_first_time_and_last_rating() {
    let data = read("u,b,1,7\nu,a,2,20\nu,a,5,30\nu,a,3,10\n", options().every_row(true));
    assert_eq!(data.interactions().times(), Some(&[7, 10][..]));
    assert_eq!(data.interactions().ratings(), Some(&[1.0, 5.0][..]));
    assert_eq!(read("u,a,2\nu,a,1\n", options().every_row(true)).interactions().ratings(), Some(&[1.0][..]));
}

#[test]
fn dates_in_many_spellings() {
    for text in [
        "1706659200",
        "1706659200000",
        "1706659200.25",
        "2024-01-31",
        "2024-1-31",
        "2024/01/31",
        "20240131",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31-Jan-2024",
        "January 31st, 2024",
        "45322",
    ] {
        assert_eq!(times(&[text]), [JANUARY_31], "{text}");
    }
    for text in [
        "2024-01-31T21:30:00Z",
        "2024-01-31 21:30",
        "2024-01-31T22:30:00.5+01:00",
        "2024-01-31 16:30:00 -0500",
        "2024-01-31 21:30:00 UTC",
        "1/31/2024 9:30 PM",
        "Wed, 31 Jan 2024 21:30:00 GMT",
        "20240131213000",
    ] {
        assert_eq!(times(&[text]), [JANUARY_31 + 21 * 3600 + 1800], "{text}");
    }
    assert_eq!(read("u,a,2024-01-31\n", options()).interactions().times(), Some(&[JANUARY_31][..]));
    assert_refused(dated(&["2024-02-30"]), options().times(Need::Required), &["line 2", "2024-02-30"]);
}

#[test]
fn two_digit_years_that_may_come_first_need_an_order() {
    let (dates, needed) = (dated(&["24-01-29", "24-01-30", "24-01-31"]), || options().times(Need::Required));
    assert_refused(&dates, needed(), &["line 2", "24-01-29", "`date_order` ymd"]);
    assert_eq!(read(&dates, options()).interactions().times(), None);
    let expected = [JANUARY_31 - 2 * DAY, JANUARY_31 - DAY, JANUARY_31];
    assert_eq!(
        read(&dates, needed().date_order(DateOrder::YearFirst)).interactions().times(),
        Some(&expected[..])
    );
    assert_eq!(times(&["29-01-24", "30-01-24", "31-01-24"]), expected);
    assert_eq!(times(&["31-Jan-24", "31-Jan-23", "31-Jan-22"])[0], JANUARY_31);
    assert_eq!(times(&["31/01/24", "31/01/23", "31/01/22"])[0], JANUARY_31);
    for dates in [&["24-03-25"][..], &["23-12-30", "23-12-31", "24-01-01"]] {
        assert_refused(dated(dates), needed(), &["`date_order` ymd"]);
    }
    for spelling in ["24/01/", "24-Jan-"] {
        let month = Vec::from_iter((10..=31).map(|day| format!("{spelling}{day}")));
        assert_refused(
            dated(&Vec::from_iter(month.iter().map(|day| &**day))),
            needed(),
            &["`date_order` ymd"],
        );
    }
    let long_year = read(dated(&["31 Jan 2024"]), needed().date_order(DateOrder::YearFirst));
    assert_eq!(long_year.interactions().times(), Some(&[JANUARY_31][..]));
    assert_refused(dated(&["99-01-31"]), needed(), &["line 2", "`date_order` ymd"]);
}

#[test]
fn a_time_column_of_durations_is_not_taken_for_times() {
    let file = |time: &dyn Fn(u32) -> u32| {
        let rows = (0..200).map(|row| format!("{},{row},{}\n", row / 10, time(row)));
        format!("user,item,time\n{}", rows.collect::<String>())
    };
    let has_times = |text: &str, options| read(text, options).interactions().times().is_some();
    let durations = file(&|row| (row * 37 % 101).pow(3) / 1000);
    assert!(!has_times(&durations, options()));
    assert!(read(&durations, options()).summary().to_string().contains("durations"));
    assert!(has_times(&durations, options().time_column("time")));
    assert!(has_times(&durations, options().times(Need::Required)));
    // Day numbers in no order, those of a spreadsheet, and each user's own clock.
    assert!(has_times(&file(&|row| 45_000 + (row * 37 % 101).pow(3) / 1000), options()));
    assert!(has_times(&file(&|row| row * 37 % 101), options()));
    assert!(has_times(&file(&|row| (row % 10).pow(4)), options()));
    let in_turns =
        (0..200_u32).map(|row| format!("{},{row},{}\n", row % 4, (row / 4).pow(2) * 8_u32.pow(row % 2)));
    assert!(has_times(&format!("user,item,time\n{}", in_turns.collect::<String>()), options()));
}

#[test]
fn any_date_settles_the_order_of_day_and_month() {
    let expected = [JANUARY_31 - 30 * DAY, JANUARY_31 + DAY, JANUARY_31 + 2 * DAY, JANUARY_31];
    assert_eq!(times(&["01/01/2024", "01/02/2024", "02/02/2024", "31/01/2024"]), expected);
    assert_eq!(times(&["01/01/2024", "02/01/2024", "02/02/2024", "01/31/2024"]), expected);

    let (open, needed) = (dated(&["02/01/2024"]), || options().times(Need::Required));
    assert_refused(&open, needed(), &["line 2", "02/01/2024", "`date_order`"]);
    assert_eq!(read(&open, options()).interactions().times(), None);
    let settled = read(&open, needed().date_order(DateOrder::MonthFirst));
    assert_eq!(settled.interactions().times(), Some(&[JANUARY_31 + DAY][..]));
    assert_refused(dated(&["31/01/2024", "01/31/2024"]), needed(), &["line 3"]);
}
