//! Fills a step's templates with a finding's values.

use serde_json::Value as Json;

use super::offer::Revision;
use crate::model::*;

/// Tables of labels, which a value such as `app=web,tier=front` may stand for.
const LABEL_TABLES: &[&str] = &["selector", "matchLabels", "nodeSelector", "labels"];
/// Under these the API wants strings, even for digits.
const STRING_FIELDS: &[&str] =
    &["value", "values", "args", "command", "data", "annotations", "name"];

/// What the objects say about where a fix lands, for writing its commands.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Nothing says what made the pod, so `{workload}` is a blank.
    pub is_workload_unknown: bool,
    pub is_init_container: bool,
    pub is_windows: bool,
    /// What a rollback goes back to.
    pub revision: Option<Revision>,
}

pub struct Filler<'a> {
    finding: &'a Finding,
    values: Values,
    pub context: &'a Context,
    /// Whether an unknown value reads `<name>`, or is an error.
    leaves_gaps: bool,
}

impl<'a> Filler<'a> {
    /// For a step that will run.
    pub fn strict(finding: &'a Finding, values: &Values, context: &'a Context) -> Self {
        Self { finding, values: values.clone(), context, leaves_gaps: false }
    }

    /// For text to read and copy.
    pub fn with_gaps(finding: &'a Finding, values: &Values, context: &'a Context) -> Self {
        let mut values = values.clone();
        values.retain(|_, value| value.kind != ValueType::Text);
        Self { finding, values, context, leaves_gaps: true }
    }

    pub fn text(&self, template: &Template) -> Result<String, Problem> {
        if self.leaves_gaps {
            return Ok(template.fill(&self.values));
        }
        template.fill_strictly(&self.values).map_err(|name| unknown(&name))
    }

    pub fn texts(&self, templates: &[Template]) -> Result<Vec<String>, Problem> {
        templates.iter().map(|template| self.text(template)).collect()
    }

    /// The text that replaces a regex's match. A value right after `$1` must not lengthen its name.
    pub fn replacement(&self, template: &Template) -> Result<String, Problem> {
        let mut braced = String::new();
        let mut rest = template.0.as_str();
        while let Some((before, after)) = rest.split_once('$') {
            let digits = after.bytes().take_while(u8::is_ascii_digit).count();
            braced.push_str(before);
            match digits {
                0 => braced.push('$'),
                _ => braced.extend(["${", &after[..digits], "}"]),
            }
            rest = &after[digits..];
        }
        self.text(&Template(braced + rest))
    }

    pub fn json(&self, json: &Json) -> Result<Json, Problem> {
        self.json_under("", json, false)
    }

    fn json_under(&self, key: &str, json: &Json, wants_text: bool) -> Result<Json, Problem> {
        let is_labels = LABEL_TABLES.contains(&key);
        let wants_text = wants_text || is_labels || STRING_FIELDS.contains(&key);
        Ok(match json {
            Json::String(text) => {
                let template = Template::from(text.as_str());
                let text = self.text(&template)?;
                let pairs = text.split(',').map(|pair| pair.split_once('='));
                match (pairs.collect::<Option<Vec<_>>>(), text.parse::<u64>()) {
                    (Some(pairs), _) if is_labels => pairs.into_iter().collect(),
                    (_, Ok(number)) if !wants_text && self.is_number(&template) => number.into(),
                    _ => text.into(),
                }
            }
            Json::Array(items) => {
                let items = items.iter().map(|item| self.json_under("", item, wants_text));
                Json::Array(items.collect::<Result<_, _>>()?)
            }
            Json::Object(table) => {
                let entries = table.iter().map(|(key, value)| {
                    Ok((self.text(&key.as_str().into())?, self.json_under(key, value, wants_text)?))
                });
                Json::Object(entries.collect::<Result<_, Problem>>()?)
            }
            other => other.clone(),
        })
    }

    fn is_number(&self, template: &Template) -> bool {
        let [Piece::Slot { name, .. }] = template.pieces().collect::<Vec<_>>()[..] else {
            return false;
        };
        let kind = self.values.get(name).map(|value| value.kind);
        matches!(kind, Some(ValueType::Number | ValueType::Port))
    }

    pub fn workload(&self) -> Result<ObjectRef, Problem> {
        self.target(&"{workload}".into())
    }

    pub fn node(&self) -> Result<String, Problem> {
        self.finding.subject.node.clone().map_or_else(|| self.text(&"{node}".into()), Ok)
    }

    pub fn container(&self) -> Result<String, Problem> {
        self.finding.subject.container.clone().map_or_else(|| self.text(&"{container}".into()), Ok)
    }

    /// A part of the finding's container, as a part of its pod's spec.
    pub fn in_container(&self, part: Json) -> Result<Json, Problem> {
        let mut container = serde_json::Map::from_iter([("name".into(), self.container()?.into())]);
        if let Json::Object(part) = part {
            container.extend(part);
        }
        let list = if self.context.is_init_container { "initContainers" } else { "containers" };
        Ok(serde_json::json!({ list: [container] }))
    }

    pub fn namespace(&self) -> Result<String, Problem> {
        let subject = &self.finding.subject;
        let known = subject.object.iter().chain(&subject.workload).map(|id| &id.namespace);
        let known = known.into_iter().find(|namespace| !namespace.is_empty());
        known.cloned().map_or_else(|| self.text(&"{namespace}".into()), Ok)
    }

    pub fn target(&self, template: &Template) -> Result<ObjectRef, Problem> {
        let subject = &self.finding.subject;
        let own = match template.0.as_str() {
            "{workload}" if self.context.is_workload_unknown => return Err(unknown("workload")),
            "{workload}" => subject.workload.clone(),
            "{object}" => subject.object.clone(),
            _ => None,
        };
        let target = match own {
            Some(own) if own.is_cluster_scoped() => return Ok(own),
            Some(own) => own,
            None => self.named_target(template)?,
        };
        if target.kind.is_namespaced() && target.namespace.is_empty() {
            return Ok(ObjectRef::new(target.kind, &self.namespace()?, &target.name));
        }
        Ok(target)
    }

    fn named_target(&self, template: &Template) -> Result<ObjectRef, Problem> {
        let text = self.text(template)?;
        let next_step = "Correct the fix's `target` in its signature.";
        let target: ObjectRef = text.parse().map_err(|cause| Problem::new(cause, next_step))?;
        let fits = |part: &str| self.leaves_gaps || ValueType::Name.accepts(part);
        if !fits(&target.name) || !(target.namespace.is_empty() || fits(&target.namespace)) {
            return Err(Problem::new(format!("`{text}` does not name one object."), next_step));
        }
        Ok(target)
    }
}

fn unknown(name: &str) -> Problem {
    Problem::new(
        format!("This fix needs the {name}, and the evidence does not give it."),
        "Copy the command and fill it in, or choose another fix.",
    )
}

/// An ask's default. It is trusted no further than the values that it is made of.
pub fn default_of(ask: &Ask, values: &Values) -> Option<Value> {
    let default = ask.default.as_ref()?;
    let sources = default.names().filter_map(|name| values.get(name));
    let provenance = sources.map(|value| value.provenance).min().unwrap_or(Provenance::Object);
    Value::checked(&default.fill_strictly(values).ok()?, ask.kind, provenance)
}

/// The finding's values, with the defaults of what the fix asks for.
pub fn default_values(finding: &Finding, fix: &Fix) -> Values {
    let mut values = finding.values.clone();
    for ask in &fix.asks {
        values.extend(default_of(ask, &finding.values).map(|value| (ask.key.clone(), value)));
    }
    values
}
