//! Tables with a delay column, and lists of delays.

use insta::assert_snapshot;
use plugsync_recordings::{LatencyOptions, TimeUnit};

use crate::support::{latency, latency_error, latency_with, names, replies};

#[test]
fn a_list_is_read_however_it_is_written() {
    for file in [
        "20.5\n12\n30.25\n",
        "20,5\r\n12\r\n\r\n30,25",
        "Evening at home\nPing (ms)\n20,5\n12,0\n30,25\n",
        "# from the game's log\n20.5 ms\n12ms\n0.03025 s\n",
        "\"20.5\";\n\"12\";\n\"30.25\";\n",
        "seconds\n0.0205\n0.012\n0.03025\n",
        "20.5, 12, 30.25\n",
        "20.5 12 30.25",
    ] {
        let delays =
            Vec::from_iter(latency(file).replies.iter().map(|reply| (reply.time_s, (reply.delay_ms * 1e6).round())));
        assert_eq!(delays, [(0.0, 20.5e6), (1.0, 12e6), (2.0, 30.25e6)], "{file}");
    }
}

#[test]
fn the_delay_goes_by_many_names_which_may_give_its_unit() {
    for (name, ms) in [
        ("RTT", 20.0),
        ("delay(ms)", 20.0),
        ("LATENCYMS", 20.0),
        ("Round trip time", 20.0),
        ("avg_ping_us", 0.02),
        ("latency [s]", 20_000.0),
    ] {
        assert_eq!(replies(&latency(format!("ping_host,{name},jitter\nhome,20,3\n"))), [(0.0, ms)], "{name}");
    }
}

#[test]
fn a_row_without_a_delay_is_lost_and_counted() {
    for cells in [",", "NaN,", "timeout,", "Request timed out.,", "*,", "-1,"] {
        let latency = latency(format!("host,rtt,status\na,20,\na,{cells}\na,30,\n"));
        assert_eq!((replies(&latency), latency.lost), (vec![(0.0, 20.0), (2.0, 30.0)], 1), "{cells}");
        assert_eq!(latency.warnings, ["1 row without a delay (line 3): read as lost"]);
    }
    assert_eq!(latency("timeout\n20\nlost\n30\nThe end\n").lost, 2);
}

#[test]
fn sequence_numbers_order_the_rows_and_show_losses_if_they_count_single_probes() {
    let counted = latency("seq,rtt\n5,50\n1,10\n2,20\n");
    assert_eq!((replies(&counted), counted.lost), (vec![(0.0, 10.0), (1.0, 20.0), (4.0, 50.0)], 2));
    assert_eq!(counted.warnings.len(), 2);
    assert_eq!(["seq,rtt\n10,5\n20,5\n", "seq,rtt\n1,5\n2,5\n1,5\n2,5\n"].map(|file| latency(file).samples()), [2, 4]);
}

#[test]
fn options_settle_what_the_file_leaves_open() {
    let options = LatencyOptions {
        header: names(&["when", "took"]),
        time: Some("when".into()),
        time_unit: Some(TimeUnit::Ms),
        delay: Some("took".into()),
        delay_unit: Some(TimeUnit::Us),
        ..LatencyOptions::default()
    };
    assert_eq!(replies(&latency_with("0,20000\n250,30000\n", &options)), [(0.0, 20.0), (0.25, 30.0)]);
}

#[test]
fn a_round_trip_is_halved_and_its_loss_shared_between_the_directions() {
    // A loss of 36% means that 64% survived both directions, which is 80% in each.
    let rows = "40\n".repeat(7) + &"lost\n40\n".repeat(9);
    let [both, one] = ["rtt", "one_way_delay"].map(|name| latency(format!("{name}\n{rows}")));
    assert_eq!([both.one_way_ms_at(3.0), one.one_way_ms_at(3.0), one.round_trip_ms(0.5)], [20.0, 40.0, 80.0]);
    assert!((both.one_way_loss() - 0.2).abs() < 1e-12 && one.one_way_loss() == 0.36);
}

#[test]
fn the_median_of_an_even_number_lies_between_two() {
    let latency = latency("40\n10\n90\n20\n");
    assert_eq!([0.0, 0.5, 1.0].map(|share| latency.round_trip_ms(share)), [10.0, 30.0, 90.0]);
    assert_eq!(latency.mean_round_trip_ms(), 40.0);
}

#[test]
fn what_may_be_misread_is_pointed_out() {
    let files = ["0.021\n0.023\n0.022\n", "20\n0\n30\n", "20,5\n12,5\n", "t,rtt\n0,20\n100,20\n"];
    assert_snapshot!(files.map(|file| latency(file).warnings.join("; ")).join("\n"), @r#"
    the median delay is read as 0.022 ms: if that is not the unit, add it, such as `delay_unit: S`
    1 row with a delay of 0 (line 2): read as 0 ms; if it stands for a loss, empty the cell
    commas are read as decimal: if they part two columns, name those with `header`
    samples are 100 s apart: if column "t" is not in seconds, add its unit, such as `time_unit: Ms`
    "#);
}

#[test]
fn what_is_left_open_or_wrong_is_refused() {
    let files = [
        "1,20\n2,30\n",
        "t,up_delay,down_delay\n0,1,2\n",
        "t,took\n0,20\n",
        "20\n3O\n40\n",
        "20\n4000000\n",
        "seq,rtt\n1,20\n2,20\n99999999,20\n",
        "Dear reader\n",
    ];
    assert_snapshot!(files.map(latency_error).join("\n"));
}

#[test]
fn another_column_may_say_that_a_probe_failed() {
    for (name, fine, failed) in [
        ("status", "ok", "timeout"),
        ("lost", "0", "1"),
        ("Timed out", "false", "TRUE"),
        ("dropped", "", "yes"),
        ("success", "true", "false"),
    ] {
        for delay in [0, 1000] {
            let read = latency(format!("time,rtt,{name}\n0,20,{fine}\n1,{delay},{failed}\n2,22,{fine}\n"));
            assert_eq!((replies(&read), read.lost), (vec![(0.0, 20.0), (2.0, 22.0)], 1), "{name}");
            assert!(read.warnings[0].contains("marked as failed in another column"), "{:?}", read.warnings);
        }
    }
}
