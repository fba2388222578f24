// A Hedgerow client, built from hedgerow.proto as it loads.

import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const PROTO = new URL("../../../proto/hedgerow_proto/protos/hedgerow.proto", import.meta.url);
const definition = loadSync(fileURLToPath(PROTO), { longs: String, defaults: true });
const { PredictionService } = grpc.loadPackageDefinition(definition).hedgerow.v1;

// `ca` is a Buffer with the PEM authority to trust, which turns TLS on.
export function connect(address, { ca, token, timeoutMs = 30_000 } = {}) {
  const credentials = ca ? grpc.credentials.createSsl(ca) : grpc.credentials.createInsecure();
  // A breakdown soon passes gRPC's default of 4 MiB, and the server bounds its answers itself.
  const stub = new PredictionService(address, credentials, {
    "grpc.max_receive_message_length": -1,
  });
  const metadata = grpc.Metadata.fromHttp2Headers(token ? { authorization: `Bearer ${token}` } : {});
  const call = (method, request) =>
    promisify(method).call(stub, request, metadata, { deadline: Date.now() + timeoutMs });

  return {
    // `options` are other fields of PredictRequest, such as `version`, `breakdown` and `top`.
    predict: (model, rows, options) =>
      call(stub.Predict, { ...options, model, rows: rows.map(toStruct) }),
    close: () => stub.close(),
  };
}

function toStruct(row) {
  const fields = Object.entries(row).map(([name, value]) => [name, toValue(name, value)]);
  return { fields: Object.fromEntries(fields) };
}

function toValue(name, value) {
  if (value === null || value === undefined) return { nullValue: "NULL_VALUE" };
  if (typeof value === "number") return { numberValue: value };
  if (typeof value === "boolean") return { boolValue: value };
  if (typeof value === "string" || typeof value === "bigint") return { stringValue: `${value}` };
  if (value instanceof Date) return { stringValue: value.toISOString() };
  throw new TypeError(`"${name}" must be a number, a string, a boolean, a date or null`);
}
