//! Measures which scalars keep their zero value, which OpenAPI does not say.
//!
//! kubectl-convert passes an object through the server's Go types and defaults without validating
//! it. Each type goes through twice in every kind that holds it: empty, and with every scalar zero.

use std::collections::{BTreeSet, VecDeque};

use serde_json::{Map, Value, json};

use super::{Kind, Table};
use crate::lab::{ALICE, Lab, Outcome};

/// kubectl-convert lacks these groups.
const UNMEASURED_GROUPS: [&str; 2] = ["apiextensions.k8s.io", "apiregistration.k8s.io"];
/// The scalars of those groups that are pointers in their Go source.
const POINTERS: [(&str, &[&str]); 7] = [
    ("apiextensions.v1.CustomResourceDefinitionVersion", &["deprecationWarning"]),
    ("apiextensions.v1.CustomResourceSubresourceScale", &["labelSelectorPath"]),
    (
        "apiextensions.v1.JSONSchemaProps",
        &[
            "$ref",
            "maxItems",
            "maxLength",
            "maxProperties",
            "maximum",
            "minItems",
            "minLength",
            "minProperties",
            "minimum",
            "multipleOf",
            "x-kubernetes-list-type",
            "x-kubernetes-map-type",
            "x-kubernetes-preserve-unknown-fields",
        ],
    ),
    ("apiextensions.v1.ServiceReference", &["path", "port"]),
    ("apiextensions.v1.ValidationRule", &["optionalOldSelf", "reason"]),
    ("apiextensions.v1.WebhookClientConfig", &["url"]),
    ("apiregistration.v1.ServiceReference", &["port"]),
];

/// A type, and the JSON pointer at which a kind holds it.
struct Place<'a> {
    kind: &'a Kind,
    type_name: &'a str,
    pointer: String,
}

/// The types and properties whose zero comes out otherwise than their absence.
pub fn kept_scalars(lab: &Lab, table: &Table) -> BTreeSet<(String, String)> {
    let kinds = table.kinds.iter().filter(|kind| !UNMEASURED_GROUPS.contains(&kind.group.as_str()));
    let mut kept = BTreeSet::new();
    for kind in kinds {
        let places = places(table, kind);
        let objects = places
            .iter()
            .flat_map(|place| [Map::new(), zero_scalars(table, place.type_name)].map(|fields| place.holding(fields)));
        let converted = round_trip(lab, kind, objects.collect());
        for (place, pair) in places.iter().zip(converted.chunks(2)) {
            for (property, zero) in zero_scalars(table, place.type_name) {
                let pointer = format!("{}/{property}", place.pointer);
                if pair[0].pointer(&pointer) != Some(&zero) && pair[1].pointer(&pointer) == Some(&zero) {
                    kept.insert((place.type_name.to_owned(), property));
                }
            }
        }
    }
    for (type_name, properties) in POINTERS {
        kept.extend(properties.iter().map(|&property| (type_name.to_owned(), property.to_owned())));
    }
    kept
}

/// The shallowest place of each type in the kind.
fn places<'a>(table: &'a Table, kind: &'a Kind) -> Vec<Place<'a>> {
    let mut places: Vec<Place> = Vec::new();
    let mut queue = VecDeque::from([(kind.type_name.as_str(), String::new())]);
    while let Some((type_name, pointer)) = queue.pop_front() {
        let Some(properties) = table.types[type_name]["properties"].as_object() else { continue };
        if places.iter().any(|place| place.type_name == type_name) {
            continue;
        }
        for (name, schema) in properties {
            let ways = [(schema, ""), (&schema["items"], "/0"), (&schema["additionalProperties"], "/key")];
            for (inner, step) in ways {
                if let Some(inner) = inner["$ref"].as_str() {
                    queue.push_back((inner, format!("{pointer}/{name}{step}")));
                }
            }
        }
        places.push(Place { kind, type_name, pointer });
    }
    places
}

fn zero_scalars(table: &Table, type_name: &str) -> Map<String, Value> {
    let properties = table.types[type_name]["properties"].as_object().unwrap();
    let zero = |schema: &Value| match schema["type"].as_str().or(schema["$ref"].as_str())? {
        "string" => Some(json!("")),
        "boolean" => Some(json!(false)),
        "integer" | "number" | "util.intstr.IntOrString" => Some(json!(0)),
        "api.resource.Quantity" => Some(json!("0")),
        _ => None,
    };
    properties.iter().filter_map(|(name, schema)| Some((name.clone(), zero(schema)?))).collect()
}

impl Place<'_> {
    fn holding(&self, fields: Map<String, Value>) -> Value {
        let steps = self.pointer.rsplit('/').filter(|step| !step.is_empty());
        let mut object = steps.fold(Value::Object(fields), |inner, step| match step {
            "0" => json!([inner]),
            name => json!({name: inner}),
        });
        object["apiVersion"] = self.kind.api_version().into();
        object["kind"] = self.kind.kind.as_str().into();
        object
    }
}

fn round_trip(lab: &Lab, kind: &Kind, objects: Vec<Value>) -> Vec<Value> {
    let input: String = objects.iter().map(Value::to_string).collect();
    let mut command = lab.command(ALICE, "kubectl-convert");
    command.args(["--local", "--validate=false", "-ojson", "-f-", "--output-version", &kind.api_version()]);
    let list = Outcome::of(&mut command, &input).assert_success().json();
    let converted = list["items"].as_array().unwrap().clone();
    assert_eq!(converted.len(), objects.len(), "{}", kind.kind);
    converted
}
