//! Exports from log stores. Each holds the same three records, newest first where the store does so.

use serde_json::{Value, json};

use super::*;

const MILL: &str = "pod/orchard/press-0/mill";
const PUMP: &str = "pod/cellar/vat-7/pump";
const ID: &str = "0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b";

struct Sample {
    namespace: &'static str,
    pod: &'static str,
    container: &'static str,
    second: i64,
    text: &'static str,
}

const SAMPLES: [Sample; 3] = [
    Sample {
        namespace: "orchard",
        pod: "press-0",
        container: "mill",
        second: 9,
        text: "jam, \"pips\"\n\tat gear",
    },
    Sample { namespace: "cellar", pod: "vat-7", container: "pump", second: 8, text: "满了" },
    Sample { namespace: "orchard", pod: "press-0", container: "mill", second: 7, text: "start" },
];

impl Sample {
    fn time(&self) -> String {
        format!("2025-03-04T05:06:0{}.25Z", self.second)
    }

    fn milliseconds(&self) -> i64 {
        (1_741_064_760 + self.second) * 1000 + 250
    }

    fn nanoseconds(&self) -> String {
        format!("{}000000", self.milliseconds())
    }

    fn labels(&self) -> Value {
        json!({ "container": self.container, "namespace": self.namespace, "node_name": "w-1", "pod": self.pod })
    }

    fn fluent(&self) -> Value {
        json!({ "time": self.time(), "stream": "stderr", "log": format!("{}\n", self.text), "kubernetes": {
            "pod_name": self.pod, "namespace_name": self.namespace, "container_name": self.container, "host": "w-1",
        } })
    }

    fn filebeat(&self) -> Value {
        json!({ "@timestamp": self.time(), "log": { "offset": 5 }, "message": self.text, "kubernetes": {
            "pod": { "name": self.pod }, "namespace": self.namespace,
            "container": { "name": self.container }, "node": { "name": "w-1" },
        } })
    }

    fn google(&self) -> Value {
        json!({
            "textPayload": self.text, "timestamp": self.time(), "severity": "ERROR", "logName": "projects/p/logs/stderr",
            "labels": { "compute.googleapis.com/resource_name": "w-1" },
            "resource": { "type": "k8s_container", "labels": {
                "pod_name": self.pod, "namespace_name": self.namespace, "container_name": self.container,
            } },
        })
    }

    fn datadog(&self) -> Value {
        let Self { namespace, pod, container, .. } = self;
        json!({ "timestamp": self.time(), "message": self.text, "status": "error", "attributes": { "pod": "other-1" }, "tags": [
            format!("container_name:k8s_{container}"), format!("kube_container_name:{container}"),
            format!("kube_namespace:{namespace}"), format!("pod_name:{pod}"), "kube_node:w-1",
        ] })
    }

    fn tag(&self) -> String {
        format!(
            "kube.var.log.containers.{}_{}_{}-{ID}.log",
            self.pod, self.namespace, self.container
        )
    }
}

fn each(record: impl Fn(&Sample) -> Value) -> Vec<Value> {
    SAMPLES.iter().map(record).collect()
}

fn lines<T: std::fmt::Display>(line: impl Fn(&Sample) -> T) -> String {
    SAMPLES.iter().map(|sample| format!("{}\n", line(sample))).collect()
}

fn table(header: &str, delimiter: u8, row: impl Fn(&Sample) -> Vec<String>) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(header.split(',')).unwrap();
    SAMPLES.iter().for_each(|sample| writer.write_record(row(sample)).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

#[track_caller]
fn assert_samples(export: impl AsRef<[u8]>, node: Option<&str>) {
    let export = export.as_ref();
    let shown = String::from_utf8_lossy(export);
    for found in [found(export), found_in(input(), Trickle(export, 7))] {
        assert_eq!(found.texts_of(MILL), ["start", "jam, \"pips\"", "\tat gear"], "{shown}");
        assert_eq!(found.texts_of(PUMP), ["满了"], "{shown}");
        let mut lines = found.lines();
        lines.sort_by_key(|line| line.time);
        let times = lines.iter().map(|line| line.time.unwrap().to_string());
        assert!(
            times.eq([7, 8, 9, 9].map(|it| format!("2025-03-04T05:06:0{it}.25Z"))),
            "{lines:?}"
        );
        assert!(
            lines.iter().all(|line| line.host.as_deref() == node && line.level.is_none()),
            "{lines:?}"
        );
        assert_eq!(found.skipped, [""; 0], "{shown}");
    }
}

#[track_caller]
fn assert_json(export: Value) {
    assert_samples(export.to_string(), Some("w-1"));
    assert_samples(format!("{export:#}\n"), Some("w-1"));
}

#[test]
fn loki_and_grafana() {
    let result = |stream| json!({ "status": "success", "data": { "resultType": "streams", "result": stream, "stats": {} } });
    assert_json(result(each(
        |it| json!({ "stream": it.labels(), "values": [[it.nanoseconds(), it.text]] }),
    )));
    assert_json(json!({ "streams": each(|it| json!({
        "values": [[it.nanoseconds(), it.text, { "structuredMetadata": it.labels() }]], "stream": { "job": "pods" },
    })) }));
    assert_json(
        each(|it| json!({ "line": it.text, "timestamp": it.nanoseconds(), "fields": it.labels() }))
            .into(),
    );
    let node = Some("w-1");
    assert_samples(
        lines(|it| json!({ "labels": it.labels(), "line": it.text, "timestamp": it.time() })),
        node,
    );
    let logcli = lines(|it| {
        let Sample { namespace, pod, container, text, .. } = it;
        format!(
            "{} {{container=\"{container}\", namespace=\"{namespace}\", pod=\"{pod}\"}}   {text}",
            it.time()
        )
    });
    let notes = "2025/03/04 06:00:00 http://loki.test/loki/api/v1/query_range?limit=30\n2025/03/04 06:00:00 Common labels: {node_name=\"w-1\"}\n";
    assert_samples(format!("{notes}{logcli}"), node);
    // The Time column is in the browser's zone.
    let row =
        |it: &Sample| cells![it.labels(), "2025-03-04 13:06:00", it.text, it.nanoseconds(), "x"];
    assert_samples(
        format!("\u{feff}sep=,\r\n{}", table("labels,Time,Line,tsNs,id", b',', row)),
        node,
    );
}

#[test]
fn grafanas_text_has_only_the_common_labels() {
    let notes = format!(": \"2 lines displayed\"\nCommon labels: {}\n\n\n", SAMPLES[0].labels());
    for rows in [
        "1741064769000\t2025-03-04T05:06:09.000Z\tb\n  more\n1741064767000\t2025-03-04T05:06:07.000Z\ta\n",
        "2025-03-04 05:06:09.000\tb\n  more\n2025-03-04 05:06:07.000\ta\n",
    ] {
        assert_eq!(found(format!("{notes}{rows}")).texts_of(MILL), ["a", "b", "  more"]);
    }
}

#[test]
fn elasticsearch_and_kibana() {
    let reply = |hits| json!({ "took": 3, "_shards": {}, "hits": { "total": { "value": 3 }, "hits": hits } });
    assert_json(reply(each(|it| json!({ "_index": "logs", "_source": it.filebeat() }))));
    assert_json(reply(each(|it| {
        json!({ "_index": "logs", "fields": {
        "@timestamp": [it.time()], "message": [it.text], "kubernetes.pod.name": [it.pod], "kubernetes.node.name": ["w-1"],
        "kubernetes.namespace": [it.namespace], "kubernetes.container.name": [it.container],
    } })
    })));
    assert_samples(lines(|it| json!({ "_id": "x", "_source": it.fluent() })), Some("w-1"));
    let header = "@timestamp,agent.id,kubernetes.namespace,kubernetes.pod.name.keyword,kubernetes.container.name,error.message,message";
    for delimiter in *b",;\t" {
        for date in ["Mar 4, 2025 @", "March 4th 2025,"] {
            let time = |it: &Sample| format!("{date} 05:06:0{}.250", it.second);
            let row = |it: &Sample| {
                cells![time(it), "x", it.namespace, it.pod, it.container, "-", it.text]
            };
            assert_samples(table(header, delimiter, row), None);
        }
    }
}

#[test]
fn fluent_bit_and_fluentd() {
    let node = Some("w-1");
    assert_samples(lines(Sample::fluent), node);
    assert_samples(lines(Sample::fluent).replace('\n', ""), node);
    assert_samples(lines(|it| json!([it.fluent()])), node);
    assert_samples(lines(|it| format!("2025-03-04T05:06:00+00:00\tall\t{}", it.fluent())), node);
    let bare = |it: &Sample| json!({ "log": it.text });
    assert_samples(
        lines(|it| format!("{}: [174106476{}.250000000, {}]", it.tag(), it.second, bare(it))),
        None,
    );
    assert_samples(
        lines(|it| format!("2025-03-04 14:06:0{}.250 +0900 {}: {}", it.second, it.tag(), bare(it))),
        None,
    );
}

#[test]
fn cloudwatch() {
    let event = |it: &Sample| json!({ "timestamp": 1_741_064_700_000_i64, "message": it.fluent().to_string(), "ingestionTime": 1 });
    assert_json(json!({ "events": each(event), "searchedLogStreams": [] }));
    assert_json(json!({ "status": "Complete", "results": each(|it| json!([
        { "field": "@timestamp", "value": "2025-03-04 05:06:00.000" }, { "field": "@message", "value": it.fluent().to_string() },
    ])) }));
    assert_json(
        each(|it| json!({ "@timestamp": "2025-03-04 05:06:00.000", "@message": it.fluent() }))
            .into(),
    );
    assert_samples(
        table("timestamp,message", b',', |it| cells![it.milliseconds(), it.fluent()]),
        Some("w-1"),
    );
    let row =
        |it: &Sample| cells!["2025-03-04 05:06:00.000", it.fluent(), "1:/aws/containerinsights"];
    assert_samples(table("@timestamp,@message,@log", b',', row), Some("w-1"));
    let row = |it: &Sample| cells![it.milliseconds(), it.text, format!("w-1-{}", it.tag())];
    assert_samples(table("timestamp,message,logStreamName", b',', row), None);
    assert_samples(lines(|it| format!("{} w-1-{} {}", it.time(), it.tag(), it.text)), None);
    let delivery = |it: &Sample| json!({ "logStream": it.tag(), "logEvents": [{ "id": "1", "timestamp": it.milliseconds(), "message": it.text }] });
    assert_samples(lines(delivery).replace('\n', ""), None);
}

#[test]
fn google_cloud_and_datadog() {
    assert_json(each(Sample::google).into());
    assert_json(json!({ "entries": each(Sample::google), "nextPageToken": "x" }));
    let header = "jsonPayload.message,resource.labels.container_name,resource.labels.namespace_name,resource.labels.pod_name,severity,textPayload,timestamp";
    let row = |it: &Sample| {
        let (parsed, text) = if it.second == 7 { (it.text, "") } else { ("", it.text) };
        cells![parsed, it.container, it.namespace, it.pod, "ERROR", text, it.time()]
    };
    assert_samples(table(header, b',', row), None);
    assert_json(
        json!({ "data": each(|it| json!({ "id": "x", "type": "log", "attributes": it.datadog() })), "meta": {} }),
    );
    assert_json(json!({ "logs": each(|it| json!({ "id": "x", "content": it.datadog() })) }));
    let row = |it: &Sample| {
        cells![it.time(), "i-01", format!("\"{}\"", it.pod), it.namespace, it.container, it.text]
    };
    assert_samples(
        table("Date,Host,Pod Name,kube_namespace,Container Name,Content", b',', row),
        None,
    );
}

#[test]
fn gclouds_yaml() {
    let document = |it: &Sample| {
        let fields = it.google().as_object().unwrap().clone().into_iter();
        fields.fold("---".to_owned(), |text, (key, value)| format!("{text}\n{key}: {value}"))
    };
    assert_samples(lines(document), Some("w-1"));
    assert_samples(lines(document).replace('\n', "\r\n"), Some("w-1"));
    assert_samples(lines(document).replace('\n', "\r"), Some("w-1"));
    let damaged = found(lines(document).replacen("\nlabels: ", "\nlabels: [", 1));
    assert_eq!(damaged.texts_of(PUMP), ["满了"]);
    assert!(damaged.skipped.concat().contains("1 YAML document in it could be read only as plain"));
    assert_samples(format!("```yaml\n{}```\n", lines(document)), Some("w-1"));
}

#[test]
fn an_export_is_found_in_a_chat_message() {
    let list = format!("[\n{}]\n", lines(|it| format!("{},", it.google())));
    let row = |it: &Sample| cells![it.time(), it.labels(), it.text];
    for export in [list, lines(Sample::fluent), table("time,labels,body", b',', row)] {
        assert_samples(&export, Some("w-1"));
        let found = found(format!("Here it is:\n```\n{export}```\n"));
        assert_eq!(found.texts_of(PUMP), ["满了"], "{export}");
        assert_eq!(found.texts_of("in"), ["Here it is:"]);
    }
}

#[test]
fn a_row_without_a_message_is_blank_or_shows_its_other_cells() {
    assert_eq!(found("timestamp,message\n1741064767250,\n").texts(), [""]);
    let found = found("time,kubernetes.pod_name,reason\n1741064767,press-0,jam\n");
    assert!(found.texts_of("pod/press-0")[0].contains(r#""reason":"jam""#));
}

#[test]
fn a_programs_own_log_is_no_export() {
    for line in [
        r#"{"ts":"2025-03-04T05:06:07Z","msg":"evicting","pod":"press-0","namespace":"orchard","container":"mill"}"#,
        r#"{"timestamp":"2025-03-04T05:06:07Z","line":"a.rs:7","fields":{"message":"x","pod":"press-0"},"target":"t"}"#,
        r#"{"@timestamp":"2025-03-04T05:06:07Z","@level":"info","@message":"x","labels":{"pod":"press-0"}}"#,
        r#"{"time":"2025-03-04T05:06:07Z","message":"x","k8s.pod.name":"press-0","entry":"e","source":"s"}"#,
        r#"{"status":"success","data":{"resultType":"matrix","result":[{"metric":{"pod":"press-0"},"values":[[1741064767,"1"]]}]}}"#,
        r#"2025-03-04 05:06:07 +0000 [warn]: dropped {"log":"x","kubernetes":{"pod_name":"press-0"}}"#,
        "2025-03-04 05:06:07.000 {} INFO up",
        "2025-03-04T05:06:07.000Z\tINFO\tup",
        "time,level,message,details",
    ] {
        assert_eq!(found(format!("{line}\n{line}\n")).texts_of("in"), [line, line]);
    }
    let printed = lines(Sample::fluent);
    let input = Input {
        origin: Some(crate::parse::log::container("logs", "shipper-0", "main", Run::Current)),
        ..input()
    };
    assert_eq!(found_in(input, printed.as_bytes()).texts_of("pod/logs/shipper-0/main").len(), 3);
}

#[test]
fn a_structured_line_stays_whole_and_belongs_to_its_writer() {
    let own = json!({ "level": "error", "msg": "evicting", "pod": "vat-7", "error": "no room" });
    let mut merged = own.clone();
    merged["kubernetes"] = SAMPLES[0].fluent()["kubernetes"].clone();
    let mut google = SAMPLES[0].google();
    google.as_object_mut().unwrap().remove("textPayload");
    google["jsonPayload"] = own.clone();
    let printed = json!({ "line": SAMPLES[1].fluent().to_string(), "timestamp": SAMPLES[0].time(), "labels": SAMPLES[0].labels() });
    for (record, text) in [(merged, &own), (google, &own), (printed, &SAMPLES[1].fluent())] {
        assert_eq!(found(record.to_string()).texts_of(MILL), [text.to_string()]);
    }
    for (key, error) in [
        ("error", json!({ "message": "no room" })),
        ("err", json!({ "message": "no room", "code": "E28" })),
        ("exc_info", json!("no room")),
        ("stack", json!("no room")),
        ("cause", json!("no room")),
    ] {
        let mut parsed = SAMPLES[2].filebeat();
        (parsed[key], parsed["trace_id"]) = (error, json!("4bf92f35"));
        assert_eq!(found(parsed.to_string()).texts_of(MILL), ["start: no room"], "{key}");
    }
}

#[test]
fn a_runtimes_envelope_inside_a_message_is_taken_off() {
    for line in [
        "2025-03-04T05:06:07.25Z stderr F up",
        r#"{"log":"up\n","stream":"stderr","time":"2025-03-04T05:06:07.25Z"}"#,
    ] {
        let record =
            json!({ "line": line, "timestamp": SAMPLES[0].time(), "labels": SAMPLES[0].labels() });
        assert_eq!(found(record.to_string()).texts_of(MILL), ["up"]);
    }
}

#[test]
fn a_nodes_records_and_events_are_not_a_pods_log() {
    let of_node = json!({ "type": "k8s_node", "labels": { "node_name": "w-1" } });
    let journal = json!({ "jsonPayload": { "MESSAGE": "up", "SYSLOG_IDENTIFIER": "kubelet" }, "resource": of_node, "timestamp": SAMPLES[0].time() });
    let dataplane =
        json!({ "hostname": "w-1", "systemd_unit": "kubelet.service", "message": "up" });
    for record in [journal, json!({ "@timestamp": SAMPLES[0].time(), "@message": dataplane })] {
        let found = found(json!([record]).to_string());
        assert_eq!(heading(&found.lines()[0]), "2025-03-04T05:06:09.25Z w-1 kubelet");
        assert_eq!(found.texts(), ["up"]);
    }
    let event = json!({
        "jsonPayload": { "kind": "Event", "type": "Warning", "reason": "Failed", "message": "no image", "eventTime": null,
            "involvedObject": { "kind": "Pod", "namespace": "orchard", "name": "press-0" } },
        "resource": { "type": "k8s_pod", "labels": { "pod_name": "press-0", "namespace_name": "orchard" } },
    });
    let found = found(json!([event]).to_string());
    assert_eq!(
        (found.events[0].text().as_str(), found.blocks.len()),
        ("Warning Failed: no image", 0)
    );
}

#[test]
fn lines_of_the_same_time_keep_the_order_in_which_they_were_written() {
    let row = |second: u8, text: &str| format!("2025-03-04T05:06:0{second}Z,press-0,{text}\n");
    let mut rows = [row(1, "a"), row(2, "b"), row(2, "c"), row(2, "d")];
    for _ in 0..2 {
        let found = found(format!("time,pod,message\n{}", rows.concat()));
        assert_eq!(found.texts(), ["a", "b", "c", "d"]);
        assert!(found.lines().iter().map(|line| line.number).eq(1..=4));
        rows.reverse();
    }
}

#[test]
fn what_is_not_understood_is_listed_and_the_rest_is_read() {
    let list = Value::from(each(Sample::google)).to_string();
    let csv = |last: &str| format!("time,pod,message\n2025-03-04T05:06:07Z,press-0,a\n{last}\n");
    for (export, placed, reason) in [
        (list[..list.len() - 30].to_owned(), 3, "break off at line 1"),
        (list.replace("\"start\"", "start"), 3, "invalid at line 1"),
        (list.replace("}]", "},7]"), 4, "1 item that no log store wrote"),
        (lines(Sample::fluent) + "{\"log\":\"cut\n", 4, "first at line 4"),
        (csv("2025-03-04T05:06:08Z,press-0,\"b"), 1, "line 3 is never closed"),
        (csv("2025-03-04T05:06:08Z,press-0,b,c"), 1, "first at line 3"),
        (csv("2025-03-04T05:06:08Z,<hidden>,b"), 1, "\"<hidden>\" at line 3"),
        (csv("5317056003,,"), 1, "first at line 3"),
        (csv("3/4/2025 5:06,press-0,b"), 2, "\"3/4/2025 5:06\" at line 3"),
        (
            r#"{"status":"success","data":{"resultType":"streams","result":[]}}"#.to_owned(),
            0,
            "no records",
        ),
    ] {
        let found = found(&export);
        let of_pods = found.blocks.iter().filter(|block| block.stream.pod().is_some());
        assert_eq!(of_pods.map(|block| block.line_count).sum::<u32>(), placed, "{export}");
        assert!(
            found.skipped.iter().any(|it| it.contains(reason)),
            "{export}: {:?}",
            found.skipped
        );
    }
}

#[test]
fn a_reply_on_one_line_may_be_longer_than_any_line() {
    let entry = |index: i64| {
        format!(r#"["{}","{index} {}"]"#, 1_741_064_767_000 + index, "x".repeat(9_000))
    };
    let entries: Vec<_> = (0..2_000).rev().map(entry).collect();
    let reply = format!(
        r#"{{"data":{{"result":[{{"stream":{},"values":[{}]}}]}}}}"#,
        SAMPLES[0].labels(),
        entries.join(",")
    );
    assert!(reply.len() > crate::parse::buffer::MAX_LINE_BYTES);
    let found = found(reply);
    let indexes = found
        .texts_of(MILL)
        .into_iter()
        .map(|text| text.split(' ').next().unwrap().parse::<i64>().unwrap());
    assert!(indexes.eq(0..2_000) && found.skipped.is_empty(), "{:?}", found.skipped);
}

#[test]
fn a_followed_record_is_reported_before_the_next_is_asked_for() {
    struct Stall<'a>(&'a [u8]);
    impl std::io::Read for Stall<'_> {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            assert!(!self.0.is_empty(), "it would wait here");
            self.0.read(out)
        }
    }
    let csv = "time,pod,message\r\n2025-03-04T05:06:07Z,press-0,a\r\n".to_owned();
    for export in [lines(Sample::fluent), lines(|it| json!([it.fluent()])), csv] {
        let mut pod = None;
        let mut stop = |observation| {
            if let Observation::Log(block) = observation {
                pod = block.stream.pod().map(|pod| pod.name.to_string());
            }
            ControlFlow::Break(())
        };
        read(Input { follow: true, ..input() }, Stall(export.as_bytes()), &mut stop).unwrap();
        assert_eq!(pod.as_deref(), Some("press-0"));
    }
}
