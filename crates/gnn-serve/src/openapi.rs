//! The OpenAPI description, made from the tables that the router and the parser follow.

use serde_json::{Map, Value, json};

use crate::Limits;
use crate::http::{FIXED, Fixed};
use crate::limits::CONDITIONS;
use crate::problem::{CODES, JSON};
use crate::question::{Endpoint, Kind, Parameter};
use crate::shared::Shared;

pub fn description(shared: &Shared) -> Value {
    let mut schemas: Value =
        serde_json::from_str(include_str!("schemas.json")).expect("the schemas are JSON");
    schemas["Error"]["properties"]["error"]["properties"]["code"]["enum"] =
        CODES.iter().map(|code| code.1).collect();
    let asking =
        Endpoint::ALL.map(|endpoint| (endpoint.path().to_owned(), of_topic(endpoint, &shared.limits)));
    let fixed = FIXED.iter().map(|route| (route.path.to_owned(), of_fixed(route)));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "gnn serve", "version": env!("CARGO_PKG_VERSION") },
        "security": if shared.access.token.is_some() { json!([{ "token": [] }]) } else { json!([]) },
        "paths": Map::from_iter(asking.into_iter().chain(fixed)),
        "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}

fn of_topic(endpoint: Endpoint, limits: &Limits) -> Value {
    let (name, about, answer) = match endpoint {
        Endpoint::Recommend => {
            ("recommend", "The best items for a known user, or for a history", "Recommendations")
        }
        Endpoint::Similar => {
            ("similar", "The items most like an item, or the users most like a user", "Similar")
        }
        Endpoint::Audience => ("audience", "The users whom an item suits best", "Audience"),
        Endpoint::Attributes => {
            ("attributes", "The items' attributes, with their commonest values", "Attributes")
        }
        Endpoint::Explain => ("explain", "Why a user or a history, and an item, get their score", "Reasons"),
        Endpoint::History => {
            ("history", "What a user has touched, the newest first if the data had times", "Found")
        }
        Endpoint::Items => {
            ("items", "The model's items whose id or title holds every word of a text", "Found")
        }
    };
    let (parameters, responses) = (endpoint.parameters().iter(), responses(JSON, named(answer)));
    let in_query = |parameter: &Parameter| json!({ "name": parameter.name, "in": "query", "schema": schema(parameter, limits) });
    let in_body = Map::from_iter(
        parameters.clone().map(|parameter| (parameter.name.to_owned(), schema(parameter, limits))),
    );
    let body = json!({ "type": "object", "properties": in_body, "additionalProperties": false });
    json!({
        "get": {
            "operationId": name,
            "summary": about,
            "parameters": Vec::from_iter(parameters.map(in_query)),
            "responses": responses,
        },
        "post": {
            "operationId": format!("{name}_by_post"),
            "summary": about,
            "requestBody": { "required": true, "content": { JSON: { "schema": body } } },
            "responses": responses,
        },
    })
}

fn of_fixed(route: &Fixed) -> Value {
    let responses = responses(route.media_type, route.schema.map_or(json!({}), named));
    let mut operation = json!({ "summary": route.about, "responses": responses });
    if route.is_open {
        operation["security"] = json!([]);
    }
    json!({ "get": operation })
}

fn named(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

fn responses(media_type: &str, schema: Value) -> Value {
    json!({
        "200": { "description": "The answer", "content": { media_type: { "schema": schema } } },
        "default": { "description": "Why there is none", "content": { JSON: { "schema": named("Error") } } },
    })
}

fn schema(parameter: &Parameter, limits: &Limits) -> Value {
    let mut schema = match parameter.kind {
        Kind::Text => json!({ "type": "string" }),
        Kind::Texts => json!({ "type": "array", "items": { "type": "string" } }),
        Kind::Count => json!({ "type": "integer", "minimum": 1 }),
        Kind::Share => json!({ "type": "number", "minimum": 0, "maximum": 1 }),
        Kind::Flag => json!({ "type": "boolean" }),
    };
    match parameter.name {
        "history" => schema["maxItems"] = limits.history.into(),
        "k" => schema["maximum"] = limits.k.into(),
        "fallback" => schema["enum"] = json!(["error", "popular"]),
        "where" | "max_per" => schema["maxItems"] = CONDITIONS.into(),
        "by" => schema["enum"] = json!(["basket"]),
        _ => {}
    }
    schema["description"] = parameter.about.into();
    schema
}
