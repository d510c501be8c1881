// Reads doc comments from the source, so that an editor and the reference show the same words.
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

// TypeScript 7 has no parser for JavaScript to call. Imported, this one would first be scanned for its exports.
const ts = createRequire(import.meta.url)('typescript-6');

export const ROOT = new URL('../../', import.meta.url);
export const read = (path) => readFileSync(new URL(path, ROOT), 'utf8');

const parse = (path) => ts.createSourceFile(path, read(path), ts.ScriptTarget.Latest, true);
const find = (node, test) => (test(node) ? node : ts.forEachChild(node, (child) => find(child, test)));

/** The doc comment that begins at a place in a file, as Markdown. */
function commentAt(file, position) {
  const comments = (ts.getLeadingCommentRanges(file.text, position) ?? []).map((it) => file.text.slice(it.pos, it.end));
  const comment = comments.findLast((text) => text.startsWith('/**')) ?? '';
  return comment
    .slice(3, -2)
    .replace(/^ *\* ?/gm, '')
    .trim();
}

/** The top-level statement that declares a name. */
export function declarationOf(path, name) {
  const declares = (it) => (it.declarationList?.declarations[0] ?? it).name?.text === name;
  const statement = parse(path).statements.find(declares);
  if (!statement) throw new Error(`${path} does not declare ${name}`);
  return statement;
}

/** The comments, by name, on the public members of an interface, a class, an object or a union of strings. */
export function membersOf(path, name) {
  const statement = declarationOf(path, name);
  const file = statement.getSourceFile();
  const owner = find(statement, (node) => node.members ?? node.properties ?? node.types);
  if (owner.types) {
    const starts = [owner.pos, ...owner.types.map(({ end }) => end)];
    return new Map(owner.types.map(({ literal }, i) => [literal.text, commentAt(file, starts[i])]));
  }
  const comments = new Map();
  for (const member of owner.members ?? owner.properties) {
    if (!member.name || ts.isPrivateIdentifier(member.name)) continue;
    // Only the first of several overloads has a comment.
    if (!comments.has(member.name.text)) comments.set(member.name.text, commentAt(file, member.pos));
  }
  return comments;
}

/** Gives the comment above a call such as `command('deposit', ...)` in a folder, by the function and that name. */
export function commentsOnCalls(folder) {
  const comments = new Map();
  for (const name of readdirSync(new URL(folder, ROOT)).filter((name) => name.endsWith('.ts'))) {
    const file = parse(`${folder}/${name}`);
    find(file, (node) => {
      if (!ts.isCallExpression(node)) return;
      const { pos } = ts.isVariableDeclaration(node.parent) ? node.parent.parent.parent : node;
      comments.set(`${node.expression.text} ${node.arguments[0]?.text}`, commentAt(file, pos));
    });
  }
  return (callee, name) => comments.get(`${callee} ${name}`) ?? '';
}
