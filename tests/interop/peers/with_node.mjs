// The Node example's client. One call comes in as JSON, and its answer goes out.

import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { connect } from "../../../examples/clients/node/hedgerow.js";

const { server, model, rows, ...options } = await json(process.stdin);
const ca = server.ca && readFileSync(server.ca);
const client = connect(server.address, { ca, token: server.token });
console.log(JSON.stringify(await client.predict(model, rows, options)));
client.close();
