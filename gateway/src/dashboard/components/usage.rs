//! What an agent's telemetry shows of its tools, models and cost.

use std::cmp::Reverse;

use maud::{Markup, html};
use muster_proto::ingest::v1::{GetUsageResponse, ModelUsage, ToolUsage, Usage};

use crate::dashboard::format;

/// Only this many of the most used tools are listed.
const MAX_TOOLS: usize = 50;

pub fn observed_use(usage: &GetUsageResponse) -> Markup {
    let total = usage.total.as_ref().filter(|_| !usage.days.is_empty());

    html! {
        h2 { "Observed use" }
        @if let Some(total) = total {
            (summary(usage, total))
            div.grid {
                @if !total.tools.is_empty() {
                    (tools_card(total))
                }
                @if !total.models.is_empty() {
                    (models_card(&total.models))
                }
            }
        } @else {
            p.card {
                "No telemetry has come since " (usage.from) ". "
                a href="/docs/telemetry" { "Connect its OpenTelemetry" }
                " to see what it uses and costs."
            }
        }
    }
}

fn summary(usage: &GetUsageResponse, total: &Usage) -> Markup {
    html! {
        p.soft {
            (usage.from) " to " (usage.to) " · "
            "days with use: " (usage.days.len()) " · "
            // Some frameworks name no sessions.
            @if total.sessions > 0 {
                "sessions: " (format::count(total.sessions)) " · "
            }
            "cost: " (format::dollars(total.cost_usd))
        }
    }
}

fn tools_card(total: &Usage) -> Markup {
    let mut tools: Vec<&ToolUsage> = total.tools.iter().collect();
    tools.sort_by_key(|tool| Reverse(tool.calls));

    html! {
        section.card {
            h3 { "Tools" }
            table.figures {
                tr {
                    th { "name" }
                    th { "calls" }
                    th { "failures" }
                }
                @for tool in tools.iter().take(MAX_TOOLS) {
                    (tool_row(tool))
                }
            }
            @if tools.len() > MAX_TOOLS {
                p.soft { "These are the " (MAX_TOOLS) " most used of " (tools.len()) "." }
            }
            @if total.hidden_skill_uses > 0 {
                p.soft {
                    "Uses of skills whose names the client hid: "
                    (format::count(total.hidden_skill_uses))
                }
            }
        }
    }
}

fn tool_row(tool: &ToolUsage) -> Markup {
    let has_outcomes = tool.successes + tool.failures > 0;

    html! {
        tr {
            td { (tool.name) }
            td { (format::count(tool.calls)) }
            td {
                @if has_outcomes {
                    (format::count(tool.failures))
                }
            }
        }
    }
}

fn models_card(models: &[ModelUsage]) -> Markup {
    html! {
        section.card {
            h3 { "Models" }
            table.figures {
                tr {
                    th { "model" }
                    th { "requests" }
                    th { "tokens in" }
                    th { "out" }
                    th { "cost" }
                }
                @for model in models {
                    (model_row(model))
                }
            }
            @if models.iter().any(|model| model.cost_usd.is_none()) {
                p.soft {
                    "Where a client gives no cost, an admin can supply prices with "
                    code { "muster prices load" }
                    "."
                }
            }
        }
    }
}

fn model_row(model: &ModelUsage) -> Markup {
    html! {
        tr {
            td { (model.model) }
            td { (format::count(model.requests)) }
            td { (format::count(model.input_tokens)) }
            td { (format::count(model.output_tokens)) }
            td { (format::dollars(model.cost_usd)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(name: &str, calls: i64) -> ToolUsage {
        ToolUsage {
            name: name.into(),
            calls,
            ..ToolUsage::default()
        }
    }

    #[test]
    fn a_name_from_telemetry_stays_text_and_no_outcome_is_made_up() {
        let html = tool_row(&tool("skill:<b>", 1200)).into_string();

        assert_eq!(
            html,
            "<tr><td>skill:&lt;b&gt;</td><td>1,200</td><td></td></tr>"
        );
    }

    #[test]
    fn a_long_list_keeps_the_most_used_tools_and_says_so() {
        let tools = (1..=51).map(|calls| tool(&format!("tool:{calls}"), calls));
        let total = Usage {
            tools: tools.collect(),
            ..Usage::default()
        };

        let html = tools_card(&total).into_string();

        assert!(html.contains("<td>tool:51</td>"));
        assert!(!html.contains("<td>tool:1</td>"));
        assert!(html.contains("These are the 50 most used of 51."));
    }
}
