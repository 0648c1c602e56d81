// An edge node on Eclipse Tahu's Sparkplug client: node tahu_node.js URL GROUP NODE
// Each line of input is JSON: the name of one of the client's methods, and its arguments. Each line of output is an
// event: "connected", or the metrics of a command.
import process from 'node:process';
import { createInterface } from 'node:readline';
import { newClient } from 'sparkplug-client';

const [serverUrl, groupId, edgeNode] = process.argv.slice(2);
const client = newClient({
  serverUrl, groupId, edgeNode, clientId: `${groupId}-${edgeNode}`, username: 'node', password: 'none', keepalive: 600,
});
const say = (event) => process.stdout.write(`${JSON.stringify(event)}\n`);

const extras = {
  // Uses up a sequence number, as a message does that never arrives.
  lose: () => client.incrementSeqNum(),
  // The client itself keeps one bdSeq for ever.
  publishWill(bdSeq) {
    const own = client.bdSeq;
    client.bdSeq = bdSeq;
    client.publishNDeath(client.client);
    client.bdSeq = own;
  },
  // The broker answers once it has dealt with all before.
  sync: () => client.client.publish('sync', '', { qos: 1 }, () => say('synced')),
};

client.on('ncmd', ({ metrics }) => say(metrics.map(({ name, type, value }) => ({ name, type, value }))));
client.once('birth', async () => {
  say('connected');
  for await (const line of createInterface({ input: process.stdin })) {
    const [method, ...args] = JSON.parse(line);
    (extras[method] ?? client[method]).apply(client, args);
  }
  process.exit();
});
