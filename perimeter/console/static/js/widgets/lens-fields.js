import { h } from "../lib/dom.js";
import { numberInput } from "./form.js";

export function lensFields(name, lens) {
  return h(
    "div.across",
    numberInput("Sphere (D)", `${name}.sphere_d`, { value: lens?.sphere_d.toFixed(2), min: -40, max: 40 }),
    numberInput("Cylinder (D)", `${name}.cylinder_d`, {
      value: lens?.cylinder_d ? lens.cylinder_d.toFixed(2) : null,
      min: -20,
      max: 20,
    }),
    numberInput("Axis (°)", `${name}.axis_deg`, { value: lens?.cylinder_d ? lens.axis_deg : null, min: 0, max: 180 }),
  );
}
