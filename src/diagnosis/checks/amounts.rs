//! Resource quantities as numbers: cores, bytes or counts.

use crate::model::*;

const UNITS: &[(&str, f64)] = &[
    ("Ei", (1u64 << 60) as f64),
    ("Pi", (1u64 << 50) as f64),
    ("Ti", (1u64 << 40) as f64),
    ("Gi", (1u64 << 30) as f64),
    ("Mi", (1u64 << 20) as f64),
    ("Ki", 1024.0),
    ("E", 1e18),
    ("P", 1e15),
    ("T", 1e12),
    ("G", 1e9),
    ("M", 1e6),
    ("k", 1e3),
    ("m", 1e-3),
    ("u", 1e-6),
    ("n", 1e-9),
];

pub fn of(quantity: &Scalar) -> Option<f64> {
    let text = match quantity {
        Scalar::Number(number) => return Some(*number as f64),
        Scalar::Fraction(number) => return Some(*number),
        Scalar::Text(text) => text,
    };
    let suffixed = UNITS.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (number, size) = suffixed.unwrap_or((text, 1.0));
    number.parse::<f64>().ok().filter(|it| it.is_finite()).map(|number| number * size)
}

pub fn get(quantities: &Quantities, resource: &str) -> Option<f64> {
    of(quantities.get(resource)?)
}

/// Whether `amount` is more than `bound`, and not by rounding alone.
pub fn exceeds(amount: f64, bound: f64) -> bool {
    amount - bound > 1e-6
}

/// `1500m` or `2` of CPU; `512Mi` of memory or storage, rounded down.
pub fn show(resource: &str, amount: f64) -> String {
    let is_bytes = ["memory", "storage", "hugepages"].iter().any(|it| resource.contains(it));
    let binary = || UNITS[..6].iter().filter(|(_, size)| is_bytes && amount >= *size);
    let unit = binary().find(|(_, size)| amount % size == 0.0 || amount >= 100.0 * size);
    let thousandths = (amount * 1000.0).round();
    match unit {
        Some((unit, size)) => format!("{}{unit}", (amount / size).floor()),
        None if thousandths % 1000.0 == 0.0 => (thousandths / 1000.0).to_string(),
        None => format!("{thousandths}m"),
    }
}

/// A limit without a request is the request too.
pub fn request(container: &Container, resource: &str) -> f64 {
    let Resources { requests, limits } = &container.resources;
    get(requests, resource).or_else(|| get(limits, resource)).unwrap_or(0.0)
}

fn limit(container: &Container, resource: &str) -> f64 {
    get(&container.resources.limits, resource).unwrap_or(0.0)
}

/// What the scheduler reserves for a pod, and a quota charges.
pub fn pod_request(spec: &PodSpec, resource: &str) -> f64 {
    let own = spec.resources.as_deref();
    let of_containers = Some(of_containers(spec, |it| request(it, resource)));
    let amount = (own.and_then(|it| get(&it.requests, resource)))
        .or(of_containers.filter(|amount| *amount > 0.0))
        .or(own.and_then(|it| get(&it.limits, resource)));
    amount.unwrap_or(0.0) + get(&spec.overhead, resource).unwrap_or(0.0)
}

pub fn pod_limit(spec: &PodSpec, resource: &str) -> f64 {
    let own = spec.resources.as_ref().and_then(|it| get(&it.limits, resource));
    own.unwrap_or_else(|| of_containers(spec, |it| limit(it, resource)))
}

/// The most that run at once: each init container with the sidecars before it, then all the rest.
fn of_containers(spec: &PodSpec, amount: impl Fn(&Container) -> f64) -> f64 {
    let (mut sidecars, mut most) = (0.0, 0.0_f64);
    for container in &spec.init_containers {
        most = most.max(sidecars + amount(container));
        if container.is_sidecar() {
            sidecars += amount(container);
        }
    }
    most.max(sidecars + spec.containers.iter().map(&amount).sum::<f64>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_requests_what_the_scheduler_counts() {
        use serde_json::json;
        let cpu = |amount: u32| json!({ "requests": { "cpu": amount } });
        let (one, limit) = (json!([{ "resources": cpu(1) }]), json!({ "limits": { "cpu": 6 } }));
        let init =
            json!([{ "restartPolicy": "Always", "resources": cpu(2) }, { "resources": cpu(3) }]);
        for (spec, expected) in [
            (json!({ "containers": one, "resources": cpu(4) }), 4.0),
            (json!({ "containers": one, "resources": limit }), 1.0),
            (json!({ "containers": [{}], "resources": limit }), 6.0),
            (json!({ "containers": one, "overhead": { "cpu": "250m" } }), 1.25),
            (json!({ "containers": one, "initContainers": init }), 5.0),
        ] {
            let pod: PodSpec = serde_json::from_value(spec.clone()).unwrap();
            assert_eq!(pod_request(&pod, "cpu"), expected, "{spec}");
        }
    }

    #[test]
    fn quantities_are_read_and_shown_in_kubernetes_units() {
        let cases = [
            ("cpu", "0.25", "250m"),
            ("cpu", "2000m", "2"),
            ("memory", "1.5Gi", "1536Mi"),
            ("memory", "1e9", "953Mi"),
            ("requests.storage", "2048Gi", "2Ti"),
            ("pods", "1k", "1000"),
        ];
        for (resource, written, shown) in cases {
            assert_eq!(show(resource, of(&Scalar::Text(written.into())).unwrap()), shown);
        }
        assert_eq!(of(&Scalar::Text("1GB".into())), None);
    }
}
