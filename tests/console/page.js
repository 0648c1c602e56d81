// Opens the console in Chromium, and watches it for errors and for requests to other hosts.

import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";
const PATIENCE_MS = 30_000;

export const launchBrowser = () =>
  chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium', args: ['--disable-gpu'] });

// For work on the page without building the daemon again. dygraphs is not in the folder, and still comes from it.
function serveFromDisk(route) {
  const name = basename(new URL(route.request().url()).pathname) || 'index.html';
  const path = fileURLToPath(new URL(`../../console/${name}`, import.meta.url));
  return existsSync(path) ? route.fulfill({ path, headers: { 'Content-Security-Policy': POLICY } }) : route.continue();
}

// `faults` fills with all that went wrong. Chromium logs each refused request, so a test names those that it expects.
export async function openPage(browser, origin, { expectedErrors, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => {
    if (message.type() === 'error' && !expectedErrors?.test(message.text())) faults.push(message.text());
  });
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`a request to ${request.url()}`);
  });
  if (process.env.DECANT_CONSOLE_FROM_DISK === '1') {
    await context.route((url) => url.pathname === '/' || url.pathname.startsWith('/console/'), serveFromDisk);
  }
  return { page, faults };
}

// Waits until the plot's canvas has at least so many pixels of each kind.
export function waitForInk(page, least) {
  return page.waitForFunction((wanted) => {
    const canvas = document.querySelector('#plot canvas');
    if (!canvas?.width || !canvas.checkVisibility({ visibilityProperty: true })) return false;
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const style = getComputedStyle(document.documentElement);
    const count = (name, isOpacity) => {
      const colour = style.getPropertyValue(name).match(/\w\w/g).map((pair) => parseInt(pair, 16));
      let pixels = 0;
      for (let at = 0; at < data.length; at += 4) {
        if (isOpacity(data[at + 3]) && colour.every((part, index) => Math.abs(data[at + index] - part) < 12)) pixels++;
      }
      return pixels;
    };
    const solid = (alpha) => alpha > 200;
    const found = {
      raw: count('--raw', solid),
      cleaned: count('--cleaned', solid),
      band: count('--cleaned', (alpha) => Math.abs(alpha - 51) < 3),
      repairs: count('--repair', solid),
      doubts: count('--violet', solid),
    };
    return Object.entries(wanted).every(([kind, pixels]) => found[kind] >= pixels);
  }, least, { polling: 200 });
}

// For each pair of shares of the plot's width: the share of the pixel columns between them that have line or band.
export function inkOfColumns(page, parts) {
  return page.locator('#plot canvas').first().evaluate((canvas, pairs) => {
    const colour = getComputedStyle(canvas).getPropertyValue('--cleaned').match(/\w\w/g)
      .map((hex) => parseInt(hex, 16));
    const hasInk = (x) => canvas.getContext('2d').getImageData(x, 0, 1, canvas.height).data.some((_, at, data) =>
      at % 4 === 0 && data[at + 3] > 0 && colour.every((part, index) => Math.abs(data[at + index] - part) < 12));
    return pairs.map((pair) => {
      const [left, right] = pair.map((share) => Math.round(share * canvas.width));
      return Array.from({ length: right - left }, (_, step) => left + step).filter(hasInk).length / (right - left);
    });
  }, parts);
}

// From one share of the time axis to another.
export async function dragOverPlot(page, first, last) {
  await page.locator('#plot').scrollIntoViewIfNeeded();
  const plot = await page.locator('#plot').boundingBox();
  const label = await page.locator('.dygraph-axis-label-y').first().boundingBox();
  // The axis is inset by so many pixels beside the labels and at the right edge.
  const [left, right] = [label.x + label.width + 12, plot.x + plot.width - 11];
  await page.mouse.move(left + first * (right - left), plot.y + 100);
  await page.mouse.down();
  await page.mouse.move(left + last * (right - left), plot.y + 110, { steps: 3 });
  await page.mouse.up();
  // The legend would follow the pointer.
  await page.mouse.move(0, 0);
}
