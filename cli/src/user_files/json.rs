//! A JSON file that keeps its comments and its layout when it is changed.

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

use super::document::Document;

/// What is accepted beyond JSON is what some client accepts too.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct JsonDocument {
    root: CstRootNode,
    top: CstObject,
}

impl JsonDocument {
    pub fn parse(text: &str) -> Result<Self> {
        let root = CstRootNode::parse(text, &DIALECT)?;
        let top = root
            .object_value_or_create()
            .context("it is not a JSON object")?;
        Ok(JsonDocument { root, top })
    }

    fn object(&self, path: &[String]) -> Result<CstObject> {
        let mut object = self.top.clone();
        for key in path {
            object = object
                .object_value_or_create(key)
                .with_context(|| format!("its {key} is not an object"))?;
        }
        Ok(object)
    }

    fn list(&self, parents: &[String], key: &str) -> Result<CstArray> {
        let list = self.object(parents)?.array_value_or_create(key);
        list.with_context(|| format!("its {key} is not a list"))
    }
}

impl Document for JsonDocument {
    fn value(&self) -> Result<Value> {
        self.top
            .to_serde_value()
            .context("it holds a value that is not JSON")
    }

    fn set(&mut self, parents: &[String], key: &str, value: &Value) -> Result<()> {
        let object = self.object(parents)?;
        match object.get(key) {
            Some(property) => property.set_value(input(value)),
            None => {
                object.append(key, input(value));
            }
        }
        Ok(())
    }

    fn remove(&mut self, parents: &[String], key: &str) -> Result<()> {
        if let Some(property) = self.object(parents)?.get(key) {
            property.remove();
        }
        Ok(())
    }

    fn push(&mut self, parents: &[String], key: &str, value: &Value) -> Result<()> {
        self.list(parents, key)?.append(input(value));
        Ok(())
    }

    fn remove_element(&mut self, parents: &[String], key: &str, index: usize) -> Result<()> {
        if let Some(element) = self.list(parents, key)?.elements().into_iter().nth(index) {
            element.remove();
        }
        Ok(())
    }

    fn text(&self) -> String {
        self.root.to_string()
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(truth) => CstInputValue::Bool(*truth),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(elements) => CstInputValue::Array(elements.iter().map(input).collect()),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, field)| (key.clone(), input(field)));
            CstInputValue::Object(fields.collect())
        }
    }
}
