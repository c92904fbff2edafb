//! Takes out of each record its secrets, and the settings that no diagnosis uses.

use std::{collections::HashMap, sync::Arc};

use serde::Serialize;
use serde_json::Value as Json;

use super::{pasted, settings::Settings};
use crate::{
    export::fields,
    model::{Object, Origin, Provenance, Stream, ValueType, Values},
    secret::{self, Known, REDACTED, Scanner, Secret},
    signature::{Catalogue, Speaker},
    source::bundle::recording::RecordedLine,
};

/// Each doubtful secret that is tried costs one more match of its line.
const MOST_TRIED: usize = 8;

pub struct Filter {
    catalogue: Arc<Catalogue>,
    known: Known,
    settings: Settings,
    logs: HashMap<Stream, (Scanner, pasted::Reader)>,
}

impl Filter {
    pub fn new(catalogue: Arc<Catalogue>) -> Self {
        Self {
            catalogue,
            known: Known::default(),
            settings: Settings::default(),
            logs: HashMap::new(),
        }
    }

    /// Notes its secrets, which a log may repeat, and the ConfigMap entries that it reads.
    pub fn learn(&mut self, object: &Object) {
        let template = object.workload().map(|it| &it.spec.template.spec);
        let template =
            template.or(object.controller_revision().map(|it| &it.data.spec.template.spec));
        if let Some(spec) = object.pod().map(|pod| &pod.spec).or(template) {
            self.settings.note_readers(&object.id, spec);
            let containers: Vec<_> = spec.all_containers().collect();
            let mut containers = serde_json::to_value(containers).unwrap_or_default();
            fields::learn(&mut containers, &mut self.known);
        } else if let Some(map) = object.config_map() {
            fields::learn(&mut serde_json::to_value(map).unwrap_or_default(), &mut self.known);
        }
    }

    pub fn object(&mut self, object: &Object, fields: &mut Json) {
        self.learn(object);
        self.settings.withhold(&object.id, fields, &self.known);
    }

    /// Any record but a log's. Every string in it is redacted, whichever field holds it.
    pub fn record(&self, record: &impl Serialize) -> serde_json::Result<Json> {
        let mut json = serde_json::to_value(record)?;
        fields::visit(&mut json, &self.known, &fields::Clean::default(), &mut |text, secrets| {
            hide(&self.catalogue, text, secrets);
            let variables = pasted::variables_in_line(text);
            hide(&self.catalogue, text, variables);
        });
        Ok(json)
    }

    pub fn lines(&mut self, stream: &Stream, lines: &mut [RecordedLine]) {
        let (scanner, reader) = self.logs.entry(stream.clone()).or_default();
        let is_pasted = !matches!(stream.origin, Origin::Container { .. });
        for RecordedLine { text, .. } in lines {
            let secrets = scanner.scan(text, &self.known);
            hide(&self.catalogue, text, secrets);
            let setting = if is_pasted { reader.value(text) } else { None };
            hide(&self.catalogue, text, setting.into_iter().collect());
            let variables = pasted::variables_in_line(text);
            hide(&self.catalogue, text, variables);
        }
    }
}

/// Spares a doubtful secret that a signature needs, so that the replay finds the same.
fn hide(catalogue: &Catalogue, text: &mut String, mut secrets: Vec<Secret>) {
    if secrets.is_empty() {
        return;
    }
    let without = |secrets: &[Secret]| secret::replace(text, secrets, REDACTED);
    if secrets.iter().any(|secret| !secret.is_certain) {
        let (matched, mut tried) = (matches(catalogue, text), 0);
        let is_needed = |secrets: &[Secret]| matches(catalogue, &without(secrets)) != matched;
        if !matched.is_empty() && is_needed(&secrets) {
            secrets.retain(|secret| {
                tried += usize::from(!secret.is_certain);
                secret.is_certain || tried > MOST_TRIED || !is_needed(std::slice::from_ref(secret))
            });
        }
    }
    *text = without(&secrets);
}

/// The signatures that match, with the names and numbers that they capture.
fn matches(catalogue: &Catalogue, text: &str) -> Vec<(Arc<str>, Values)> {
    let found = catalogue.match_line(text, &Speaker::default()).into_iter().map(|found| {
        let mut values = found.signature.values(found.rule, text, Provenance::Line);
        values.retain(|_, value| value.kind != ValueType::Text);
        (found.signature.id.clone(), values)
    });
    found.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_in_the_catalogue_matches_the_same_afterwards() {
        let catalogue = Arc::new(Catalogue::load(None).0);
        let filter = Filter::new(catalogue.clone());
        let examples = catalogue.signatures().iter().flat_map(|it| &it.examples);
        let changed = examples.filter_map(|example| {
            let redacted = filter.record(example).unwrap().as_str().unwrap().to_owned();
            (redacted != *example && matches(&catalogue, &redacted) != matches(&catalogue, example))
                .then_some(redacted)
        });
        assert_eq!(changed.collect::<Vec<_>>(), [""; 0]);
    }
}
