use serde_json::{Map, Value, json};

use crate::client::{Client, Reply};
use crate::shop::Shop;

const TOKEN: &str = "Authorization: Bearer t\r\n";

/// Stricter than JSON Schema, in that every key has to be described.
fn fits(value: &Value, schema: &Value, whole: &Value) -> bool {
    if let Some(place) = schema["$ref"].as_str() {
        return fits(value, whole.pointer(&place[1..]).unwrap(), whole);
    } else if let Some(choices) = schema["oneOf"].as_array() {
        return choices.iter().filter(|choice| fits(value, choice, whole)).count() == 1;
    }
    let may_be = |name: &str| {
        schema["type"] == name || schema["type"].as_array().is_some_and(|all| all.contains(&json!(name)))
    };
    match value {
        Value::Null => may_be("null"),
        Value::Bool(_) => may_be("boolean"),
        Value::Number(number) => may_be("number") || (may_be("integer") && number.is_u64()),
        Value::String(_) => {
            may_be("string") && schema["enum"].as_array().is_none_or(|all| all.contains(value))
        }
        Value::Array(values) => {
            may_be("array") && values.iter().all(|value| fits(value, &schema["items"], whole))
        }
        Value::Object(members) => {
            may_be("object")
                && schema["required"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|key| members.contains_key(key.as_str().unwrap()))
                && members.iter().all(|(key, value)| fits(value, &schema["properties"][key], whole))
        }
    }
}

/// Questions that use, between them, every parameter of a route.
fn questions(path: &str) -> Vec<Value> {
    match path {
        "/v1/recommend" => vec![
            json!({ "user": "ann", "k": 3, "allow": ["c", "zz"], "deny": ["b"], "where": ["color=red"] }),
            json!({ "history": ["a"], "include_seen": true, "approximate": false }),
            json!({ "user": "zz", "fallback": "popular", "max_per": ["color=1"], "diversity": 0.5, "new_share": 0.5, "new_below": 2 }),
        ],
        "/v1/similar" => vec![
            json!({ "user": "ann", "k": 3 }),
            json!({ "item": "b", "by": "basket", "allow": ["c"], "deny": ["zz"], "where": ["color=red"] }),
            json!({ "item": "b", "max_per": ["color=1"], "diversity": 0.5, "new_share": 1, "new_below": 2 }),
        ],
        "/v1/audience" => {
            vec![json!({ "item": "a", "k": 2, "allow": ["7"], "deny": ["zz"], "include_seen": true })]
        }
        "/v1/explain" => {
            vec![json!({ "user": "7", "item": "b", "k": 2 }), json!({ "history": ["b", "zz"], "item": "a" })]
        }
        "/v1/history" => vec![json!({ "user": "7", "k": 3, "from": 2 })],
        "/v1/items" => {
            vec![json!({ "q": "cup", "k": 3, "allow": ["c"], "deny": ["b"], "where": ["color=red"] })]
        }
        "/v1/attributes" => {
            vec![
                json!({ "column": "color", "q": "r", "k": 3, "allow": ["c"], "deny": ["b"], "where": ["color=red"] }),
            ]
        }
        _ => vec![json!({})],
    }
}

fn ask(client: &mut Client, method: &str, path: &str, question: &Value, headers: &str) -> Reply {
    if method != "get" {
        let headers = format!("{headers}Content-Type: application/json\r\n");
        return client.send(&method.to_uppercase(), path, &headers, &question.to_string());
    }
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in question.as_object().unwrap() {
        for value in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
            query.append_pair(name, value.to_string().trim_matches('"'));
        }
    }
    client.send("GET", &format!("{path}?{}", query.finish()), headers, "")
}

fn parameters(operation: &Value) -> Map<String, Value> {
    let in_query = operation["parameters"].as_array().into_iter().flatten();
    let in_body = operation["requestBody"]["content"]["application/json"]["schema"]["properties"].as_object();
    let in_query = in_query.map(|one| (one["name"].as_str().unwrap().to_owned(), one["schema"].clone()));
    in_query.chain(in_body.cloned().unwrap_or_default()).collect()
}

#[test]
fn the_description_is_true_of_every_route() {
    let shop = Shop::new();
    let server = shop.server().token("t").start().unwrap();
    let connect = || Client::new(server.address());
    let whole = connect().get("/openapi.json").ok();
    let (paths, error) = (whole["paths"].as_object().unwrap(), &whole["components"]["schemas"]["Error"]);
    for path in ["/v1/recommend", "/v1/similar", "/v1/explain", "/v1/model", "/healthz", "/metrics", "/"] {
        assert!(paths.contains_key(path), "{path}");
    }
    for (path, method) in
        paths.keys().flat_map(|path| ["get", "post", "put", "delete"].map(|method| (path, method)))
    {
        let Some(operation) = paths[path].get(method) else {
            let reply = ask(&mut connect(), method, path, &json!({}), TOKEN);
            assert!(reply.status == 405 && fits(&reply.json(), error, &whole), "{method} {path}: {reply:?}");
            continue;
        };
        let (described, questions) = (parameters(operation), questions(path));
        assert!(
            described.keys().all(|name| questions.iter().any(|question| question.get(name).is_some())),
            "{path}"
        );
        let (media_type, content) =
            operation["responses"]["200"]["content"].as_object().unwrap().iter().next().unwrap();
        for question in &questions {
            assert!(question.as_object().unwrap().iter().all(|(name, value)| fits(
                value,
                &described[name],
                &whole
            )));
            let reply = ask(&mut connect(), method, path, question, TOKEN);
            assert!(reply.status == 200 && reply.head.contains(media_type), "{method} {path}: {reply:?}");
            assert!(
                content["schema"] == json!({}) || fits(&reply.json(), &content["schema"], &whole),
                "{reply:?}"
            );
            let without_token = if operation["security"] == json!([]) { 200 } else { 401 };
            assert_eq!(ask(&mut connect(), method, path, question, "").status, without_token, "{path}");
        }
    }
}
