// Drives `larkspur dap` with the client that VS Code's own debug adapters are tested with.
//
// NODE_PATH=FOLDER/node_modules node .ci/debugging.js LARKSPUR_BINARY

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { setTimeout } = require("node:timers/promises");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const PACKAGES = 40;

const MACROS = `def _sources(name):
    return [name + ".txt"]

def bundle(name, **kwargs):
    srcs = _sources(name)
    print("bundling", name)
    native.filegroup(name = name, srcs = srcs, **kwargs)
`;

const TESTS = `load(":defs.bzl", "bundle")

def test_bundle(t):
    t.fails(lambda: bundle(), "name")
    targets = t.targets(lambda: bundle(name = "x"))
    t.eq(len(targets), 2)
`;

/** Makes a workspace in which only `//p17` calls the macro, and starts an adapter. Both go when the test ends. */
async function start(t, moreFiles = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "debugging-")));
  const files = { "MODULE.bazel": "", "tools/BUILD": "", "tools/defs.bzl": MACROS, ...moreFiles };
  for (let number = 0; number < PACKAGES; number++) {
    const call = number === 17 ? `bundle(\n    name = "docs",\n    tags = ["manual"],\n)\n` : "";
    files[`p${number}/BUILD`] = `load("//tools:defs.bzl", "bundle")\n${call}filegroup(name = "all")\n`;
  }
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    fs.writeFileSync(path.join(root, name), text);
  }
  const client = new DebugClient(path.resolve(process.argv[2]), "dap", "larkspur");
  client.defaultTimeout = 60_000;
  const output = { stdout: "", stderr: "" };
  client.on("output", ({ body }) => (output[body.category] += body.output));
  await client.start();
  t.after(() => client.stop().then(() => fs.rmSync(root, { recursive: true })));
  return { client, root, output, at: (name, line) => ({ path: path.join(root, name), line }) };
}

async function variables(client, variablesReference) {
  const { body } = await client.variablesRequest({ variablesReference });
  return Object.fromEntries(body.variables.map((variable) => [variable.name, variable]));
}

/** Sends a request, and gives the frames once the thread has stopped at `place`. */
async function stopAfter(client, request, reason, place) {
  const [stopped] = await Promise.all([client.assertStoppedLocation(reason, place), request]);
  return stopped.body.stackFrames;
}

async function exitAfter(client, request) {
  const [exited] = await Promise.all([client.waitForEvent("exited"), client.waitForEvent("terminated"), request]);
  return exited.body.exitCode;
}

/** Launches, and asks to stop at errors. */
function launchForErrors(client, launch) {
  const configure = () => client.setExceptionBreakpointsRequest({ filters: ["error"] });
  const configured = client.waitForEvent("initialized").then(configure);
  return Promise.all([configured.then(() => client.configurationDoneRequest()), client.launch(launch)]);
}

for (const args of [[], ["--jobs", "4"]]) {
  test(`a query stops in a macro that one BUILD file of many calls [${args}]`, async (t) => {
    const { client, root, output, at } = await start(t);
    const launch = { query: "//...", cwd: root, args };
    const [stopped, [, , trace]] = await Promise.all([
      client.waitForEvent("stopped"),
      client.hitBreakpoint(launch, at("tools/defs.bzl", 5)),
    ]);
    const thread = { threadId: stopped.body.threadId };
    const [macro, caller] = trace.body.stackFrames;
    assert.deepEqual([macro.name, caller.source.path, caller.line], ["bundle", at("p17/BUILD").path, 2]);

    const [locals] = (await client.scopesRequest({ frameId: macro.id })).body.scopes;
    const { name, kwargs } = await variables(client, locals.variablesReference);
    assert.deepEqual([name.value, kwargs.value], ['"docs"', '{"tags": ["manual"]}']);
    assert.equal((await variables(client, kwargs.variablesReference))['"tags"'].evaluateName, 'kwargs["tags"]');
    const evaluated = await client.evaluateRequest({ expression: "native.package_name()", frameId: macro.id });
    assert.equal(evaluated.body.result, '"p17"');

    await stopAfter(client, client.stepInRequest(thread), "step", at("tools/defs.bzl", 2));
    await stopAfter(client, client.stepOutRequest(thread), "step", at("tools/defs.bzl", 5));
    await stopAfter(client, client.nextRequest(thread), "step", at("tools/defs.bzl", 6));
    await stopAfter(client, client.nextRequest(thread), "step", at("tools/defs.bzl", 7));
    assert.equal(output.stderr, "bundling docs\n");
    await stopAfter(client, client.nextRequest(thread), "step", at("p17/BUILD", 2));

    assert.equal(await exitAfter(client, client.continueRequest(thread)), 0);
    const labels = output.stdout.trim().split("\n");
    assert.deepEqual([labels.length, labels.includes("//p17:docs")], [PACKAGES + 1, true]);
  });
}

test("a query stops at a rule's error, after which Bazel goes on", async (t) => {
  const bad = `load("//tools:defs.bzl", "bundle")\nbundle(name = "x", tag = [])\n`;
  const { client, root, at } = await start(t, { "bad/BUILD": bad });
  const launched = launchForErrors(client, { query: "//bad:all", cwd: root });
  await stopAfter(client, launched, "exception", at("tools/defs.bzl", 7));
  assert.match((await client.exceptionInfoRequest({ threadId: 1 })).body.description, /tag/);
  assert.notEqual(await exitAfter(client, client.continueRequest({ threadId: 1 })), 0);
});

test("a test stops at a check that fails, and not at an error that it expects", async (t) => {
  const { client, root, output, at } = await start(t, { "tools/defs_test.bzl": TESTS });
  const launched = launchForErrors(client, { test: "tools", cwd: root });
  const [frame] = await stopAfter(client, launched, "exception", at("tools/defs_test.bzl", 6));
  assert.equal((await client.evaluateRequest({ expression: "len(targets)", frameId: frame.id })).body.result, "1");
  assert.equal(output.stdout, "bundling x\n");
  assert.equal(await exitAfter(client, client.continueRequest({ threadId: 1 })), 1);
  assert.match(output.stdout, /0 passed, 1 failed\n$/);
});

test("a launch that is wrong is refused, and a script in a long built-in can be ended", async (t) => {
  const { client, root, output } = await start(t, { "main.star": "print('started')\nall(range(1, 1 << 60))\n" });
  await client.initializeRequest();
  await assert.rejects(client.launchRequest({}), /exactly one of/);
  await assert.rejects(client.launchRequest({ program: "absent.star", cwd: root }), /cannot read absent.star/);
  await assert.rejects(client.launchRequest({ program: "main.star", cwd: root, args: ["--fast"] }), /--fast/);
  await client.launchRequest({ program: "main.star", cwd: root });
  await Promise.all([client.assertOutput("stdout", "started\n"), client.configurationDoneRequest()]);
  // Nothing tells when the built-in has started. If it has not, the script ends all the same.
  await setTimeout(500);
  assert.equal(await exitAfter(client, client.terminateRequest({})), 130);
  assert.match(output.stderr, /--> main.star/);
});

test("a launch that has failed leaves the working directory as it was", async (t) => {
  const { client, root } = await start(t, { "a.star": "" });
  const cwd = path.relative(process.cwd(), root);
  await client.initializeRequest();
  await assert.rejects(client.launchRequest({ program: "b.star", cwd: path.join(cwd, "tools") }), /cannot read/);
  const launched = Promise.all([client.launchRequest({ program: "a.star", cwd }), client.configurationDoneRequest()]);
  assert.equal(await exitAfter(client, launched), 0);
});
