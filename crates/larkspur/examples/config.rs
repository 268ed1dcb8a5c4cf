//! Gives a script a Rust struct, and reads its globals into another. Needs the `serde` feature.

use larkspur::{Globals, Program, Serde, Thread};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
struct Environment {
    domain: &'static str,
    replicas: u32,
}

#[derive(Deserialize)]
struct Config {
    servers: Vec<Server>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Server {
    host: String,
    port: u16,
    #[serde(default)]
    protocol: Protocol,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Protocol {
    #[default]
    Tcp,
    Https,
}

const SCRIPT: &str = r#"
def server(name, **settings):
    return dict(host = name + "." + env.domain, **settings)

servers = [server("www", port = 443, protocol = "https")]
servers += [server("db%d" % n, port = 5432) for n in range(env.replicas)]
"#;

fn main() -> larkspur::Result<()> {
    let environment = Environment { domain: "example.com", replicas: 2 };
    let globals = Globals::standard().builder().value("env", Serde(environment)).build()?;
    let read = |text: &str| Thread::new().run(&Program::compile("site.star", text, &globals)?)?.deserialize::<Config>();

    for Server { host, port, protocol } in read(SCRIPT)?.servers {
        println!("{host}:{port} {protocol:?}");
    }

    let mistake = read(&SCRIPT.replace("5432", "'5432'")).err().expect("a port is a number");
    println!("with the port in quotes: {mistake}");
    Ok(())
}
