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
}

export type Verdict = "valid" | "well-formed" | "inconclusive" | "invalid" | "malformed";

export interface InputError {
  message: string;
  file: string | null;
  line: number | null;
  help: string | null;
}

export interface Place {
  file: string;
  line: number;
  block: string | null;
  instruction: string | null;
  text: string;
}

export interface Finding extends Place {
  rule: string;
  message: string;
  help?: string;
  /** The write that does the damage. This and the fields below are for faults in value flow. */
  harm?: Place;
  /** The nearest read that suffers. */
  read?: Place;
  found?: string;
  path?: string[];
  story?: (Place & { sentence: string })[];
  other_reads?: Place[];
  cause?: { name: string; sentence: string };
  same_cause?: boolean;
}

export interface FunctionReport {
  name: string;
  format: string;
  target: string | null;
  verdict: Verdict;
  /** Which listings the verdict is about, where the compiler has other stages that it says nothing of. */
  scope: string | null;
  findings: Finding[];
  /** What this kind of dump cannot show. */
  unchecked: string[];
  notes: string[];
}

export interface Equation {
  value: string;
  location: string;
}

export interface Instruction {
  id: string;
  block: string;
  before: string | null;
  after: string | null;
  /** The set just before it. */
  equations: Equation[];
}

export interface Block {
  name: string;
  end: Equation[];
}

export interface Listing {
  name: string;
  verdict: Verdict;
  instructions: Instruction[];
  blocks: Block[];
}

/** One visit of the solver to a block. */
export interface Step {
  iteration: number;
  block: Block;
  instructions: Instruction[];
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
