// Derived from the Rust types by `UPDATE_EXPECT=1 cargo test --package regscope-wasm`.

/**
 * Ordered from best to worst; a function gets the worst that applies.
 */
export type Verdict = "valid" | "well-formed" | "inconclusive" | "invalid" | "malformed";

/**
 * Input that cannot be read.
 */
export interface InputError {
    message: string;
    file: string | null;
    /**
     * From 1.
     */
    line: number | null;
    /**
     * What to do instead.
     */
    help: string | null;
}

/**
 * The verdict on one function.
 */
export interface FunctionReport {
    /**
     * As the dump spells it.
     */
    name: string;
    /**
     * The name of a C++ or Rust function in its source.
     */
    demangled?: string;
    /**
     * The file that was compiled, where that is known.
     */
    source?: string;
    /**
     * The file that holds its last listing.
     */
    dump?: string;
    format: string;
    /**
     * The target that the code was taken to be for, where the format has targets.
     */
    target: string | null;
    verdict: Verdict;
    /**
     * Which listings the verdict is about, where the compiler has other stages that it says nothing of.
     */
    scope: string | null;
    /**
     * The passes between its listings, in the order in which they ran.
     */
    passes?: PassReport[];
    /**
     * The one that decides the verdict comes first.
     */
    findings: Finding[];
    /**
     * What this kind of dump cannot show.
     */
    unchecked: string[];
    /**
     * Assumptions and advice.
     */
    notes: string[];
    /**
     * Whether the command's baseline has the same findings for it.
     */
    known?: boolean;
}

/**
 * The verdict on one run of a compiler's pass over one function.
 */
export interface PassReport {
    /**
     * As on llc's command line.
     */
    name: string;
    verdict: PassVerdict;
    /**
     * Whether it is valid only if LLVM's alias analysis is right.
     */
    assumes_alias_analysis?: boolean;
}

/**
 * A function's verdicts, and two more.
 */
export type PassVerdict = "unchanged" | "valid" | "not-validated" | "inconclusive" | "invalid" | "malformed";

/**
 * A rule that is broken, or something that is not understood.
 */
export interface Finding extends Place {
    rule: string;
    message: string;
    /**
     * The pass in whose listings it is found.
     */
    pass?: string;
    help?: string;
    /**
     * For a fault, the instruction that is most likely the mistake. For a missing move, the one beside the gap.
     */
    culprit?: Place;
    /**
     * What is wrong with the culprit, where one change there makes the function valid.
     */
    mistake?: string;
    /**
     * For a fault in value flow, the write that does the harm.
     */
    harm?: Place;
    /**
     * For a fault in value flow, the nearest read that suffers.
     */
    read?: Place;
    /**
     * What that read gets, taking all paths together: `uninitialised`, `varies by path`, `another value`,
     * `broken pair` or `junk`.
     */
    found?: string;
    /**
     * The blocks from the finding's place to the read.
     */
    path?: string[];
    story?: StoryLine[];
    /**
     * The nearest of the other reads that suffer.
     */
    other_reads?: Place[];
    /**
     * The usual mistake that the story shows, if it shows one.
     */
    cause?: Cause;
    /**
     * Whether it stems from the same mistake as the finding before it.
     */
    same_cause?: boolean;
}

/**
 * A line of a dump, with the dump's own names for what is on it.
 */
export interface Place {
    file: string;
    line: number;
    block: string | null;
    /**
     * `None` for the function's entry, and for findings about a whole function.
     */
    instruction: string | null;
    /**
     * The line itself, or an instruction of GCC's in short.
     */
    text: string;
    /**
     * The place in the user's program, as `file:line:column`.
     */
    source?: string;
}

/**
 * One of the usual mistakes of allocators.
 */
export interface Cause {
    name: string;
    sentence: string;
}

/**
 * One sentence of a fault's story.
 */
export interface StoryLine extends Place {
    sentence: string;
    /**
     * Whether it tells of the way between two instructions, and not of one.
     */
    is_travel?: boolean;
}

export interface FunctionListing {
    name: string;
    verdict: Verdict;
    /**
     * Each with the fixed point's set just before it.
     */
    instructions: Instruction[];
    blocks: BlockEnd[];
    /**
     * Every visit of the solver, if they were asked for.
     */
    steps?: VisitListing[];
}

export interface Instruction {
    id: string;
    block: string;
    before: string | null;
    after: string | null;
    equations: NamedEquation[];
}

export interface BlockEnd {
    name: string;
    end: NamedEquation[];
}

export interface VisitListing {
    iteration: number;
    block: BlockEnd;
    instructions: Instruction[];
}

export interface NamedEquation {
    value: string;
    location: string;
}
