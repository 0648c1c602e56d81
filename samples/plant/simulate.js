// Publishes the last three whole hours of two meters, with Eclipse Tahu's client: node simulate.js [URL]
import process from 'node:process';
import { newClient } from 'sparkplug-client';

const STEP_MS = 300_000;
const HOUR_MS = 3_600_000;
const start = Math.floor(Date.now() / HOUR_MS) * HOUR_MS - 3 * HOUR_MS;
const gains = { m1: 0.25, m2: 0.5 };

const client = newClient({
  serverUrl: process.argv[2] ?? 'mqtt://127.0.0.1:1883',
  groupId: 'plant', edgeNode: 'gateway', clientId: 'gateway', username: 'gateway', password: 'none',
});

function payload(device, step, more) {
  const timestamp = start + step * STEP_MS;
  const alias = Number(device.slice(1));
  return { timestamp, metrics: [{ alias, timestamp, type: 'Double', value: 1000 + step * gains[device], ...more }] };
}

client.once('birth', () => {
  client.publishNodeBirth({ timestamp: start, metrics: [] });
  for (const device in gains) client.publishDeviceBirth(device, payload(device, 0, { name: 'Meter/Energy' }));
  // m2 is cut off in the second hour, and sends those readings at the end.
  const backlog = [];
  for (let step = 1; step <= 36; step++) {
    client.publishDeviceData('m1', payload('m1', step));
    if (step > 12 && step < 24) backlog.push(...payload('m2', step, { isHistorical: true }).metrics);
    else client.publishDeviceData('m2', payload('m2', step));
  }
  client.publishDeviceData('m2', { timestamp: Date.now(), metrics: backlog });
  client.stop();
});
