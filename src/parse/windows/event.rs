//! One Windows event, whichever form it was exported in.

use super::date::{Date, Order};
use crate::{
    model::{Fact, Level, Line, Origin, one_line},
    parse::{names::offset_in, sink::Sink, time::Clock},
};

#[derive(Debug, Default)]
pub struct Event {
    pub number: u64,
    pub date: Option<Date>,
    pub level: Option<Level>,
    pub source: String,
    pub id: String,
    pub host: Option<String>,
    pub message: String,
}

pub fn report(mut events: Vec<Event>, sink: &mut Sink) {
    let clock = Clock::new(&sink.input.settings);
    let order = Order::of(events.iter().filter_map(|event| event.date.as_ref()));
    let moment = |event: &Event| order.resolve(event.date.as_ref()?, &clock);
    let mut times = events.iter().filter_map(moment);
    // Times are often whole seconds, so a sort alone would leave each second backwards.
    let (first, last) = (times.next(), times.next_back());
    if first >= last {
        events.reverse();
    }
    let line = |event: &Event| Line {
        number: event.number,
        time: moment(event).map(|moment| moment.time),
        time_guessed: moment(event).is_some_and(|moment| moment.guessed),
        text: event.text(),
        host: event.host.clone(),
        unit: Some(event.source.clone()).filter(|source| !source.is_empty()),
        level: event.level,
        ..Line::default()
    };
    let mut lines: Vec<_> = events.iter().map(line).collect();
    lines.sort_by_key(|line| line.time);
    let mut providers = std::collections::HashSet::new();
    for line in lines.iter().filter(|line| providers.insert((&line.host, &line.unit))) {
        sink.fact(Fact::WindowsEvents(line.unit.clone().unwrap_or_default()), line);
    }
    sink.lines(Origin::Node { node: sink.input.node.clone(), unit: None }, &lines);
}

impl Event {
    fn text(&self) -> String {
        let text = one_line(self.without_boilerplate()).replace('\u{a0}', " ");
        if text.is_empty() { format!("Event {}, which has no text", self.id) } else { text }
    }

    /// For a source without a message file, Windows puts three paragraphs of apology before the
    /// text. In any language the first names the source and the event, and the third ends in a colon.
    fn without_boilerplate(&self) -> &str {
        let message = self.message.as_str();
        let markers =
            ["was included with the event:", "is part of the event:", "以下是包含在事件中的信息:"];
        let by_marker =
            markers.iter().find_map(|marker| message.split_once(marker)).map(|(_, text)| text);
        let by_shape = || {
            let mut paragraphs = message.lines().filter(|line| !line.trim().is_empty());
            let (first, third) = (paragraphs.next()?, paragraphs.nth(1)?);
            let is_apology = first.contains(&self.source)
                && first.contains(&self.id)
                && third.trim_end().ends_with([':', '：']);
            is_apology.then(|| &message[offset_in(message, third) + third.len()..])
        };
        let Some(text) = by_marker.or_else(by_shape) else { return message };
        let endings = ["he message resource is present but", "he locale specific resource for"];
        let end = endings.iter().find_map(|ending| text.find(ending));
        end.map_or(text, |end| text[..end].trim_end_matches(['T', 't']))
    }
}

/// A level by its number, or by its name in one of Windows's languages.
pub fn level(name: &str) -> Option<Level> {
    const NAMES: &[(Level, &str)] = &[
        (
            Level::Fatal,
            "1 critical kritisch critique crítico critico 关键 嚴重 重大 위험 критический kritik",
        ),
        (
            Level::Error,
            "2 error fehler erreur errore erro fout błąd hata 错误 錯誤 エラー 오류 ошибка",
        ),
        (
            Level::Warning,
            "3 warning warnung avertissement advertencia avviso aviso waarschuwing ostrzeżenie uyarı 警告 경고 предупреждение",
        ),
        (
            Level::Info,
            "0 4 information informationen informations información informazioni informações informatie informacje bilgi 信息 資訊 情報 정보 сведения",
        ),
        (Level::Debug, "5 verbose ausführlich 详细 詳細"),
    ];
    let name = name.trim().to_lowercase();
    NAMES
        .iter()
        .find(|(_, names)| names.split(' ').any(|known| known == name))
        .map(|(level, _)| *level)
}
