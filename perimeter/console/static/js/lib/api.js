// Requests to the console's server. This file's own address holds the token, so every address made from it does too.

export const ROOT = new URL("../../", import.meta.url);

export class Refusal extends Error {
  /** `fields` maps a form field's name to what is wrong with it. */
  constructor({ message, fields = {} }) {
    super(message);
    this.fields = fields;
  }
}

export function address(path, query = {}) {
  const url = new URL(`api/${path}`, ROOT);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return url;
}

export async function get(path, query) {
  return (await request(address(path, query))).json();
}

export async function post(path, values = {}, options = {}) {
  return (await request(address(path), { method: "POST", body: JSON.stringify(values), ...options })).json();
}

export async function upload(path, query, file) {
  return (await request(address(path, query), { method: "PUT", body: file })).json();
}

/** Fetched first, so that a refusal is shown as a message and not saved as a file. */
export async function download(path, query) {
  const response = await request(address(path, query));
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Refusal({ message: "Perimeter is not answering. Start it again; every answer so far is saved." });
  });
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isJson ? await response.json() : { message: await response.text() });
}
