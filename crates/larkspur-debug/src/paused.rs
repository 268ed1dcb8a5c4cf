//! A thread that has paused, answering requests about its frames and variables.

use std::collections::HashMap;
use std::ops::Range;

use larkspur::hooks::{Site, with_current_stack};
use larkspur::{Context, DebugFrame, Error, Handle, Value};
use serde_json::json;

use crate::request::{Answer, Request, optional, required};
use crate::session::{Order, Session, Step};
use crate::values::{self, Child, IN_FULL, PREVIEW};
use crate::{Json, lock};

/// The most elements that are listed for a client which asks for all. More than that are divided into groups.
const GROUP: usize = 1000;
/// The most elements that are listed for a client which says how many it wants.
const MAX_PAGE: usize = 100_000;

pub(crate) struct Paused<'p> {
    session: &'p Session,
    thread: usize,
    error: Option<&'p Error>,
    /// Innermost first, on through the files that are loading this one.
    frames: Vec<(Site, Option<Place>)>,
    /// What the client knows by number, until the thread goes on.
    references: HashMap<usize, Referent>,
}

/// Where a frame's variables are.
#[derive(Clone, Copy)]
struct Place {
    /// How many loads out its Starlark thread is.
    level: usize,
    /// Its number among that thread's frames.
    number: usize,
}

#[derive(Clone)]
enum Referent {
    Frame(Option<Place>),
    Scope(Place, Scope),
    Value(Expandable),
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Locals,
    Captured,
    Globals,
}

/// A value that has children.
#[derive(Clone)]
struct Expandable {
    level: usize,
    value: Handle,
    /// An expression that gives it.
    expression: Option<String>,
    /// For a group of a large value's elements, their positions.
    group: Option<Range<usize>>,
}

impl<'p> Paused<'p> {
    pub(crate) fn new(cx: Context<'_>, session: &'p Session, thread: usize, error: Option<&'p Error>) -> Self {
        let sites = |cx: Context<'_>| cx.with_frames(|frames| Vec::from_iter(frames.map(|frame| frame.site())));
        let threads = (0..).map_while(|level| Some((level, cx.in_loading_thread(level, sites)?)));
        let numbered = |(level, sites)| (0..).zip(sites).map(move |(number, site)| (site, Place { level, number }));
        let mut reachable = threads.flat_map(numbered).peekable();
        // The OS thread's stack has those frames in the same order, among activities and threads that cannot be reached.
        let all = with_current_stack(|stack| Vec::from_iter(stack.frames().map(|frame| frame.site())));
        let mut place_of = |site: &Site| reachable.next_if(|(other, _)| other == site).map(|(_, place)| place);
        let mut frames =
            Vec::from_iter(all.into_iter().map(|site| (place_of(&site), site)).map(|(at, site)| (site, at)));
        // An editor shows the top frame, so that should be in the user's code even if a built-in has failed.
        let is_users = |site: &Site| site.function.source().is_some_and(|source| source.path().is_some());
        frames.drain(..frames.iter().position(|(site, _)| is_users(site)).unwrap_or(0));
        Paused { session, thread, error, frames, references: HashMap::new() }
    }

    /// Tells the client why the thread has paused, and answers it until it lets the thread go on or take a step.
    pub(crate) fn wait(mut self, cx: Context<'_>, event: Json) -> Option<Step> {
        for order in self.session.pause(self.thread, event) {
            match order {
                Order::Answer(request) => self.session.client.respond(&request, self.answer(cx, &request)),
                Order::Resume(step) => return step,
            }
        }
        None
    }

    fn answer(&mut self, cx: Context<'_>, Request { command, arguments, .. }: &Request) -> Answer {
        match &**command {
            "stackTrace" => self.stack_trace(arguments),
            "scopes" => self.scopes(cx, required(arguments, "frameId")?),
            "variables" => self.variables(cx, arguments).map(|variables| json!({"variables": variables})),
            "evaluate" => self.evaluate(cx, arguments),
            _ => self.error.map(exception_info).ok_or_else(|| "the thread has not stopped at an error".into()),
        }
    }

    fn refer_to(&mut self, referent: Referent) -> usize {
        let reference = self.session.new_reference(self.thread);
        self.references.insert(reference, referent);
        reference
    }

    fn frame(&self, id: usize) -> Answer<Option<Place>> {
        match self.references.get(&id) {
            Some(&Referent::Frame(place)) => Ok(place),
            _ => Err(format!("there is no frame {id}")),
        }
    }

    fn stack_trace(&mut self, arguments: &Json) -> Answer {
        let wanted = page(self.frames.len(), optional(arguments, "startFrame")?, optional(arguments, "levels")?);
        let frames = wanted.map(|index| {
            let (site, place) = self.frames[index].clone();
            let mut frame = lock(&self.session.sources).place(&site);
            (frame["id"], frame["name"]) = (self.refer_to(Referent::Frame(place)).into(), site.function.name().into());
            if site.function.source().is_none() {
                frame["presentationHint"] = "subtle".into();
            }
            frame
        });
        Ok(json!({"stackFrames": Json::from_iter(frames), "totalFrames": self.frames.len()}))
    }

    fn scopes(&mut self, cx: Context<'_>, frame: usize) -> Answer {
        let Some(place) = self.frame(frame)? else { return Ok(json!({"scopes": []})) };
        in_frame(cx, place, |_, frame| {
            let is_function = frame.site.function.source().is_some() && frame.site.function.name() != "<toplevel>";
            let mut scopes = Vec::new();
            for (scope, name) in [(Scope::Locals, "Locals"), (Scope::Captured, "Captured"), (Scope::Globals, "Globals")]
            {
                let count = scope.variables(frame).len();
                if count > 0 || scope == Scope::Locals && is_function {
                    let reference = self.refer_to(Referent::Scope(place, scope));
                    scopes.push(json!({
                        "name": name, "variablesReference": reference, "namedVariables": count, "expensive": false,
                    }));
                }
            }
            Ok(json!({"scopes": scopes}))
        })
    }

    fn variables(&mut self, cx: Context<'_>, arguments: &Json) -> Answer<Vec<Json>> {
        let (reference, filter) = (required(arguments, "variablesReference")?, optional::<&str>(arguments, "filter")?);
        let (start, count) = (optional(arguments, "start")?, optional(arguments, "count")?);
        match self.references.get(&reference).cloned() {
            Some(Referent::Scope(..)) if filter == Some("indexed") => Ok(Vec::new()),
            Some(Referent::Scope(place, scope)) => in_frame(cx, place, |cx, frame| {
                let variables = scope.variables(frame);
                let child =
                    |&(name, value): &(&str, _)| Child { name: name.into(), selector: Some(name.into()), value };
                let children = variables[page(variables.len(), start, count)].iter().map(child);
                Ok(children.map(|child| self.variable(cx, place.level, Some(""), child)).collect())
            }),
            Some(Referent::Value(parent)) => {
                cx.in_loading_thread(parent.level, |cx| self.children(cx, &parent, filter, start, count)).ok_or(GONE)?
            }
            _ => Err(format!("there is no variable {reference}")),
        }
    }

    /// A page of a value's children, which are its fields and then its elements.
    fn children(
        &mut self,
        cx: Context<'_>,
        parent: &Expandable,
        filter: Option<&str>,
        start: Option<usize>,
        count: Option<usize>,
    ) -> Answer<Vec<Json>> {
        let value = parent.value.get(cx).map_err(|error| error.to_string())?;
        let has_fields = parent.group.is_none() && filter != Some("indexed");
        let mut children = if has_fields { values::fields(cx, value) } else { Vec::new() };
        let (container, len) = values::container(cx, value).filter(|_| filter != Some("named")).unwrap_or((value, 0));
        let (field_count, all) = (children.len(), parent.group.clone().unwrap_or(0..len));
        let wanted = page(field_count + all.len(), start, count);
        children = children.drain(wanted.start.min(field_count)..wanted.end.min(field_count)).collect();
        let [first, end] = [wanted.start, wanted.end].map(|at| all.start + at.saturating_sub(field_count));

        let mut groups = Vec::new();
        if end - first <= count.filter(|&count| count > 0).map_or(GROUP, |_| MAX_PAGE) {
            children.extend(values::elements(cx, container, first..end));
        } else {
            let size = GROUP.pow((end - first - 1).ilog(GROUP));
            groups.extend((first..end).step_by(size).map(|first| first..end.min(first + size)));
        }
        let variable = |child| self.variable(cx, parent.level, parent.expression.as_deref(), child);
        let mut variables = Vec::from_iter(children.into_iter().map(variable));
        for group in groups {
            let name = format!("[{}..{}]", group.start, group.end - 1);
            let reference = self.refer_to(Referent::Value(Expandable { group: Some(group), ..parent.clone() }));
            variables.push(json!({"name": name, "value": "", "variablesReference": reference}));
        }
        Ok(variables)
    }

    fn variable<'a>(&mut self, cx: Context<'a>, level: usize, parent: Option<&str>, child: Child<'a>) -> Json {
        let expression = parent.zip(child.selector).map(|(parent, selector)| format!("{parent}{selector}"));
        let mut variable = self.describe(cx, level, child.value, expression.clone());
        (variable["name"], variable["value"]) = (child.name.into(), values::text(cx, child.value, PREVIEW).into());
        expression.into_iter().for_each(|expression| variable["evaluateName"] = expression.into());
        variable
    }

    /// An object with a value's type, and how to ask for its children.
    fn describe<'a>(&mut self, cx: Context<'a>, level: usize, value: Value<'a>, expression: Option<String>) -> Json {
        let (fields, elements) =
            (values::field_names(cx, value).len(), values::container(cx, value).map_or(0, |it| it.1));
        if fields + elements == 0 {
            return json!({"type": value.type_name(), "variablesReference": 0});
        }
        let expandable = Expandable { level, value: Handle::new(cx, value), expression, group: None };
        json!({
            "type": value.type_name(),
            "variablesReference": self.refer_to(Referent::Value(expandable)),
            "namedVariables": fields,
            "indexedVariables": elements,
        })
    }

    fn evaluate(&mut self, cx: Context<'_>, arguments: &Json) -> Answer {
        let expression: &str = required(arguments, "expression")?;
        let place = match optional(arguments, "frameId")? {
            Some(id) => self.frame(id)?,
            None => self.frames.first().and_then(|&(_, place)| place),
        };
        let is_glance = matches!(optional(arguments, "context")?, Some("watch" | "hover"));
        let place = place.ok_or("nothing can be evaluated in this frame")?;
        in_frame(cx, place, |cx, frame| {
            values::evaluate(cx, frame, expression, |value| {
                let mut body = self.describe(cx, place.level, value, Some(format!("({expression})")));
                body["result"] = values::text(cx, value, if is_glance { PREVIEW } else { IN_FULL }).into();
                body
            })
        })
    }
}

const GONE: &str = "the frame is no longer there";

impl Scope {
    fn variables<'a>(self, frame: &DebugFrame<'a>) -> Vec<(&'a str, Value<'a>)> {
        match self {
            Scope::Locals => frame.locals[..frame.first_captured].to_vec(),
            Scope::Captured => frame.locals[frame.first_captured..].to_vec(),
            Scope::Globals => frame.globals(),
        }
    }
}

fn in_frame<R>(
    cx: Context<'_>,
    place: Place,
    body: impl for<'a> FnOnce(Context<'a>, &DebugFrame<'a>) -> Answer<R>,
) -> Answer<R> {
    cx.in_loading_thread(place.level, |cx| body(cx, &cx.debug_frame(place.number).ok_or(GONE)?)).ok_or(GONE)?
}

/// The positions, of `len`, that a request wants. A `count` of 0 means the rest.
fn page(len: usize, start: Option<usize>, count: Option<usize>) -> Range<usize> {
    let first = start.unwrap_or(0).min(len);
    first..count.filter(|&count| count > 0).map_or(len, |count| first.saturating_add(count).min(len))
}

fn exception_info(error: &Error) -> Json {
    json!({
        "exceptionId": "error",
        "description": error.message(),
        "breakMode": "always",
        "details": {"message": error.message(), "stackTrace": error.report(false)},
    })
}
