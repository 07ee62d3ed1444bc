// node decode.mjs NETRON_FOLDER FILE: prints what netron's decoder finds in a UFF file, as JSON.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [folder, path] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(join(folder, name)));
const [protobuf, schema] = await Promise.all([load('protobuf.js'), load('uff-proto.js')]);
const file = schema.uff.MetaGraph.decode(protobuf.BinaryReader.open(readFileSync(path)));

const kinds = (entries) => Object.fromEntries(entries.map(({ key, value }) => [key, value.type]));
console.log(JSON.stringify({
    nodes: file.graphs[0].nodes.map((n) => [n.id, n.operation, n.inputs, kinds(n.fields)]),
    referenced: kinds(file.referenced_data),
}));
