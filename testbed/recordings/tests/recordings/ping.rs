//! The output of `ping`, from any system and in any language.

use insta::assert_snapshot;

use crate::support::{latency, latency_error, replies};

const LINUX_BANNER: &str = "PING example.org (192.0.2.1) 56(84) bytes of data.\n";

fn reply(number: u32, ms: u32) -> String {
    format!("64 bytes from 192.0.2.1: icmp_seq={number} ttl=57 time={ms}.0 ms\n")
}

fn statistics(sent: u32, received: u32) -> String {
    format!(
        "^C\n--- example.org ping statistics ---\n{sent} packets transmitted, {received} received, 50% packet loss, \
         time {}ms\nrtt min/avg/max/mdev = 20.0/25.0/30.0/5.0 ms\n",
        (sent - 1) * 1001
    )
}

#[test]
fn each_system_and_language_gives_a_reply_a_loss_and_a_reply() {
    let files = [
        "64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=20.0 ms\nno answer yet for icmp_seq=2\n\
         64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=0.500 ms\n",
        "64 Bytes von 192.0.2.1: icmp_seq=1 ttl=57 Zeit=20,0 ms\nVon 192.0.2.9 icmp_seq=2 Zielhost nicht erreichbar\n\
         64 Bytes von 192.0.2.1: icmp_seq=3 ttl=57 Zeit=0,500 ms\n",
        "64 字节，来自 192.0.2.1: icmp_seq=1 ttl=57 时间=20.0 毫秒\n64 字节，来自 192.0.2.1: icmp_seq=3 ttl=57 时间=0.5 毫秒\n",
        "PING 192.0.2.1 (192.0.2.1): 56 data bytes\n64 bytes from 192.0.2.1: icmp_seq=0 ttl=57 time=20.000 ms\n\
         Request timeout for icmp_seq 1\n64 bytes from 192.0.2.1: icmp_seq=2 ttl=57 time=0.500 ms\n",
        "64 bytes from 192.0.2.1: seq=0 ttl=57 time=20.000 ms\n64 bytes from 192.0.2.1: seq=2 ttl=57 time=0.500 ms\n",
        "\r\nPinging 192.0.2.1 with 32 bytes of data:\r\nReply from 192.0.2.1: bytes=32 time=20ms TTL=57\r\n\
         Reply from 192.0.2.9: Destination host unreachable.\r\nReply from 192.0.2.1: bytes=32 time<1ms TTL=57\r\n\r\n\
         Ping statistics for 192.0.2.1:\r\n    Packets: Sent = 3, Received = 3, Lost = 0 (0% loss),\r\n\
         Approximate round trip times in milli-seconds:\r\n    Minimum = 0ms, Maximum = 20ms, Average = 10ms\r\nControl-C\r\n^C",
        "Reply from 2001:db8::10:20:30: time=20ms\nRequest timed out.\nReply from 2001:db8::10:20:30: time<1ms\n",
        "Ping wird ausgeführt für 192.0.2.1 mit 32 Bytes Daten:\nAntwort von 192.0.2.1: Bytes=32 Zeit=20ms TTL=57\n\
         Zeitüberschreitung der Anforderung.\nAntwort von 192.0.2.1: Bytes=32 Zeit<1ms TTL=57\n\n\
         Ping-Statistik für 192.0.2.1:\n    Pakete: Gesendet = 3, Empfangen = 2, Verloren = 1\n    (33% Verlust),\n\
         Ca. Zeitangaben in Millisek.:\n    Minimum = 0ms, Maximum = 20ms, Mittelwert = 10ms\nSTRG-C\n",
        "Réponse de 192.0.2.1 : octets=32 temps=20 ms TTL=57\nDélai d’attente de la demande dépassé.\n\
         Réponse de 192.0.2.1 : octets=32 temps<1ms TTL=57\n",
        "Ответ от 192.0.2.1: число байт=32 время=20мс TTL=57\nПревышен интервал ожидания для запроса.\n\
         Ответ от 192.0.2.1: число байт=32 время<1мс TTL=57\n",
        "192.0.2.1 からの応答: バイト数 =32 時間 =20ms TTL=57\n要求がタイムアウトしました。\n192.0.2.1 からの応答: バイト数 =32 時間 <1ms TTL=57\n",
    ];
    for (place, file) in files.into_iter().enumerate() {
        // The files from the seventh on are from Windows, which waits four seconds for the lost probe.
        let third_s = if place < 6 { 2.0 } else { 6.0 };
        let utf16 = Vec::from_iter(format!("\u{FEFF}{file}").encode_utf16().flat_map(u16::to_le_bytes));
        for latency in [latency(file), latency(utf16)] {
            assert_eq!((replies(&latency), latency.lost), (vec![(0.0, 20.0), (third_s, 0.5)], 1), "{file}");
            assert!(latency.warnings.iter().all(|warning| warning.ends_with("read as lost")), "{:?}", latency.warnings);
        }
    }
}

#[test]
fn a_console_code_page_needs_no_decoding() {
    // "время=20мс" and a time-out, in code page 866.
    let latency =
        latency(b"192.0.2.1: \xa1\xa0\xa9\xe2=32 \xa2\xe0\xa5\xac\xef=20\xac\xe1 TTL=57\r\n\x8f\xe0\xa5\xa2.\r\n");
    assert_eq!((replies(&latency), latency.lost), (vec![(0.0, 20.0)], 1));
    assert_eq!(latency.warnings, ["1 row with a message in place of a reply (line 2): read as lost"]);
}

#[test]
fn the_banner_and_the_statistics_reveal_losses_at_the_ends() {
    let middle = reply(3, 20) + &reply(4, 30);
    let lost = |before: &str, after: &str| latency(format!("{before}{middle}{after}")).lost;
    assert_eq!([lost("", ""), lost(LINUX_BANNER, ""), lost(LINUX_BANNER, &statistics(7, 2))], [0, 2, 5]);
}

#[test]
fn the_statistics_of_an_excerpt_are_not_believed() {
    let latency = latency(reply(99, 20) + &reply(100, 30) + &statistics(100, 98));
    assert_eq!((latency.samples(), latency.lost), (2, 0));
    assert_eq!(latency.warnings, ["1 row of statistics that count other probes than the file has (line 5): not used"]);
}

#[test]
fn statistics_that_show_another_pace_set_it() {
    let latency = latency(reply(1, 20) + &reply(2, 30) + &statistics(2, 2).replace("1001ms", "200ms"));
    assert_eq!((replies(&latency), latency.duration_s), (vec![(0.0, 20.0), (0.2, 30.0)], 0.4));
}

#[test]
fn timestamps_say_how_often_the_numbers_wrapped_in_a_silence() {
    let stamped = |probe: u32| format!("[{}.5] {}", 1_700_000_000 + probe, reply(probe % 65_536, 20));
    let latency = latency(String::from_iter((1..=10).chain(140_001..=140_010).map(stamped)));
    assert_eq!((latency.samples(), latency.lost, latency.outages), (140_010, 139_990, vec![10.0..140_000.0]));
}

#[test]
fn tools_like_ping_give_a_reply_a_loss_and_a_reply() {
    for file in [
        "Probing 192.0.2.9:80/tcp - Port is open - time=20.000ms\nProbing 192.0.2.9:80/tcp - No response - time=2001.2ms\n\
         Probing 192.0.2.9:80/tcp - Port is open - time=30.000ms\n",
        "Pinging 192.0.2.9 with 32 bytes of data:\n4 iterations (warmup 1) ping test:\nReply from 192.0.2.9: 20.00ms\n\
         Request timed out.\nReply from 192.0.2.9: 30,00ms\n",
        "[1700000000.1] a.example : [0], 84 bytes, 20.0 ms (20.0 avg, 0% loss)\n\
         [1700000002.1] a.example : [2], 84 bytes, 30.0 ms (25.0 avg, 33% loss)\n",
        "timeout.example : 20.0 - 30.0\n",
        "64 bytes from timeout.example (192.0.2.9): icmp_seq=1 ttl=5 time=20 ms\n\
         64 bytes from timeout.example (192.0.2.9): icmp_seq=3 ttl=5 time=30 ms\n",
        "Seq Address   Latency Status\n--- -------   ------- ------\n  1 192.0.2.9      20 Success\n  2 *               0 TimedOut\n  \
         3 192.0.2.9      30 Success\n",
    ] {
        let latency = latency(file);
        assert_eq!((latency.samples(), latency.lost, latency.mean_round_trip_ms()), (3, 1, 25.0), "{file}");
    }
}

#[test]
fn a_late_reply_takes_its_place_and_a_second_is_skipped() {
    let latency =
        latency(["no answer yet for icmp_seq=1\n".into(), reply(2, 30), reply(1, 1500), reply(2, 700)].concat());
    assert_eq!((replies(&latency), latency.lost), (vec![(0.0, 1500.0), (1.0, 30.0)], 0));
    assert_eq!(latency.warnings, ["1 row with a duplicate reply (line 4): skipped"]);
}

#[test]
fn sequence_numbers_may_wrap_and_runs_may_follow_each_other() {
    let run = String::from_iter((1..=5).map(|number| reply(number, 20)));
    for (file, samples, lost) in [
        (reply(65_534, 20) + &reply(65_535, 20) + &reply(1, 20), 4, 1),
        (format!("{LINUX_BANNER}{}{}", reply(1, 20), statistics(2, 1)).repeat(2), 4, 2),
        (run.repeat(2), 10, 0),
    ] {
        let latency = latency(&file);
        assert_eq!((latency.samples(), latency.lost, latency.warnings), (samples, lost, vec![]), "{file}");
    }
}

#[test]
fn a_timestamp_in_front_gives_the_time_of_sending() {
    for [first, second] in [
        ["[1700000000.125]", "[1700000000.625]"],
        ["23:59:59.875000", "00:00:00.375000"],
        ["2024-05-31T10:00:00.125+02:00", "2024-05-31T10:00:00.625+02:00"],
        ["[2024-05-31 10:00:00,125]", "[2024-05-31 10:00:00,625]"],
        ["Fri May 31 10:00:00.125 UTC 2024:", "Fri May 31 10:00:00.625 UTC 2024:"],
        ["5/31/2024 12:59:59.875 PM -", "5/31/2024 1:00:00.375 PM -"],
    ] {
        let latency = latency(format!("{first} {}{second} {}", reply(1, 125), reply(2, 375)));
        assert_eq!(replies(&latency), [(0.0, 125.0), (0.25, 375.0)], "{first}");
    }
}

#[test]
fn a_line_that_is_not_pings_is_counted() {
    let latency = latency(format!("At home, on Monday.\n{}moved the router\n{}", reply(1, 20), reply(2, 20)));
    assert_eq!((latency.samples(), latency.lost), (2, 0));
    assert_eq!(latency.warnings, ["2 rows with neither a reply nor a time-out (the first on line 1): skipped"]);
}

#[test]
fn a_file_with_no_answer_is_refused_with_that_reason() {
    let errors = [
        "From 192.0.2.9 icmp_seq=1 Destination Host Unreachable\nFrom 192.0.2.9 icmp_seq=2 Destination Host Unreachable\n",
        &(LINUX_BANNER.to_owned() + &statistics(2, 0)),
        "Request timed out.\nRequest timed out.\n",
        "Haciendo ping a 192.0.2.1 con 32 bytes de datos:\nTiempo de espera agotado.\nTiempo de espera agotado.\n",
        "seq,rtt\n1,\n2,timeout\n",
    ]
    .map(latency_error);
    assert!(errors.iter().all(|error| *error == errors[0]), "{errors:#?}");
    assert_snapshot!(errors[0], @r"
    the file has no answer in it: 2 sent, none answered
    help: measure again, against a host that answers
    ");
}

#[test]
fn an_error_after_a_long_silence_counts_the_probes_in_it() {
    let latency = latency(reply(1, 20) + "From 192.0.2.9 icmp_seq=200 Destination Host Unreachable\n");
    assert_eq!((latency.samples(), latency.lost), (200, 199));
}

#[test]
fn windows_powershell_leaves_a_column_empty_and_calls_the_delay_a_time() {
    let latency = latency(
        "Source   IPV4Address   IPV6Address   Bytes   Time(ms)\n------   -----------   -----------   -----   --------\n\
         my-pc    192.0.2.9                   32      37\nmy-pc    192.0.2.9                   32      35\n",
    );
    assert_eq!(replies(&latency), [(0.0, 37.0), (1.0, 35.0)]);
}
