import assert from "node:assert/strict";
import { type JsonObject, parseJson } from "../../src/util/json.ts";
import { resumeKey } from "../../src/sources/aviso/resume_key.ts";

const key = (url: string, filter = "{}", event = "mars") =>
  resumeKey(new URL(url), event, parseJson(filter) as JsonObject);

// The URLs are hash inputs only.
Deno.test("the resume keys are Aviso's", () => {
  assert.deepEqual([
    key("https://aviso-server.ecmwf.int/", '{"class":"od"}'),
    key("http://localhost:8000/"),
    key("https://gw.example.org/aviso/", '{"step":12,"class":"od","expver":"0001"}'),
    key("http://[::1]:8000/", '{"severity":{"gte":5},"region":{"in":["north","south"]}}', "weather"),
  ], [
    "46fe3e30937478ae30527c74cb2f03a5e5419228a11051cdaccefe7d044b21c3",
    "c8c2436d93c0ba97927d7696c1ac1479e8b594ed38397f5a080f6ded995be6c0",
    "70ac3b7ba63980e4961dc5455fb0409c6d91d912495d409c0f7e58a6f06da66d",
    "f6398ec18ea5bf388b8fd3c474ec4b0cef737f0d35d1767f41a1a859d77a06b7",
  ]);
});

Deno.test("spellings of one server share a key", () => {
  assert.equal(key("HTTPS://Aviso.Example/"), key("https://user:pass@aviso.example:443?a=1#b"));
  assert.equal(key("http://[::1]/a"), key("http://[0:0:0:0:0:0:0:1]/a/"));
  assert.notEqual(key("http://localhost/a"), key("http://localhost/A"));
});

Deno.test("a number counts by its value, and differs from its text", () => {
  assert.equal(key("http://localhost", '{"a":1.50,"b":1e3}'), key("http://localhost", '{"a":1.5,"b":1000}'));
  assert.notEqual(key("http://localhost", '{"a":12}'), key("http://localhost", '{"a":"12"}'));
});
