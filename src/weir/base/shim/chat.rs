//! Chat templates, in the Jinja that transformers sets up.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{Environment, Error, ErrorKind};
use serde_json::{Map, Value as Json};

use crate::{Text, guarded};

const NAME: &str = "template";

/// Instructions for one text, so that a template that loops can't hold a thread.
const FUEL: u64 = 20_000_000;

struct Template {
    environment: Environment<'static>,
    variables: Map<String, Json>,
}

fn raise(message: String) -> Result<Value, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

#[unsafe(no_mangle)]
extern "C" fn weir_template_parse(source: Text, variables: Text) -> Option<Box<Template>> {
    guarded(|| {
        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        environment.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", raise);
        environment.add_function("strftime_now", |_: String| {
            raise("strftime_now would make each day's vectors different".into())
        });
        environment.add_template_owned(NAME, source.as_str()?.replace("\r\n", "\n"))?;
        Ok(Template {
            environment,
            variables: serde_json::from_str(variables.as_str()?)?,
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn weir_template_free(_: Box<Template>) {}

#[unsafe(no_mangle)]
extern "C" fn weir_template_render(template: &Template, messages: Text) -> Option<Box<String>> {
    guarded(|| {
        let mut variables = template.variables.clone();
        variables.insert("messages".into(), serde_json::from_str(messages.as_str()?)?);
        let compiled = template.environment.get_template(NAME)?;
        Ok(compiled.render(Serde(&variables))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn weir_string_text(string: &String) -> Text {
    Text::of(string)
}

#[unsafe(no_mangle)]
extern "C" fn weir_string_free(_: Box<String>) {}
