import type { FunctionReport, InputError, FunctionListing as Listing, VisitListing as Step } from "./results.js";

export type {
  BlockEnd as Block,
  Finding,
  Instruction,
  NamedEquation as Equation,
  PassReport,
  PassVerdict,
  Place,
  Verdict,
} from "./results.js";
export type { FunctionReport, InputError, Listing, Step };

/** A dump, or a share link. Files are read together, so a listing before allocation pairs with the one after. */
export interface File {
  name: string;
  text: string;
}

/** The same, as it is on disk, so perhaps packed by gzip. */
export interface RawFile {
  name: string;
  bytes: Uint8Array;
}

export interface Options {
  /** Overrides the format that is detected. */
  format?: string;
  /** Overrides the target that is detected. */
  target?: string;
  /** The function of this name, or else those whose names contain it. */
  function?: string;
  /** Only the listings around this LLVM pass, as `machine-cp`, or `machine-cp,2` for its second run. */
  pass?: string;
}

export interface Results<T> {
  functions: T[];
  /** Files and functions that could not be read. */
  errors: InputError[];
}

export function check(files: (File | RawFile)[], options?: Options): Results<FunctionReport>;
export function equations(files: (File | RawFile)[], options?: Options): Results<Listing>;
export function steps(files: (File | RawFile)[], options?: Options): Results<Listing & { steps: Step[] }>;
/** The graph of the first function that fails, or else of the first. Throws if none can be read. */
export function svg(files: (File | RawFile)[], options?: Options): string;
/** A link to that same function. `base` is where the page is hosted. */
export function link(files: (File | RawFile)[], options?: Options & { base?: string }): string;
