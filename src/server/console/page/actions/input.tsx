import { useId } from 'preact/hooks';
import { useShop } from '../context.js';
import { TIME_ZONE } from '../format.js';
import { type Field, fundsIn, type Texts } from './fields.js';

interface InputProps {
  field: Field;
  texts: Texts;
  locked: boolean;
  invalid: boolean;
  onChange: (text: string) => void;
}

const KEYBOARDS: Partial<Record<Field['kind'], 'numeric' | 'decimal'>> = { count: 'numeric', money: 'decimal' };

export function Input({ field, texts, locked, invalid, onChange }: InputProps) {
  const { funds } = useShop();
  const id = useId();
  const { name, kind, label, required, options } = field;
  const hint = typeof field.hint === 'function' ? field.hint(texts) : field.hint;
  const unit = kind === 'money' ? fundsIn(field, texts, funds).unit : kind === 'time' && TIME_ZONE;
  const common = { id, name, 'aria-describedby': hint && `${id}-hint`, 'aria-invalid': invalid, required };
  const typed = {
    ...common,
    value: texts[name],
    onInput: (event: Event) => onChange((event.target as HTMLInputElement).value),
  };
  // A browser would remember codes and vouchers, or send them off to be checked for spelling.
  const text = { ...typed, readOnly: locked, autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

  function control() {
    if (kind === 'flag') {
      const toggle = () => onChange(texts[name] ? '' : 'true');
      return <input {...common} type="checkbox" disabled={locked} checked={!!texts[name]} onChange={toggle} />;
    }
    if (kind === 'lines' || kind === 'json') return <textarea {...text} rows={kind === 'json' ? 3 : 6} />;
    if (kind === 'time') return <input {...text} type="datetime-local" step={1} />;
    if (kind !== 'choice') return <input {...text} inputMode={KEYBOARDS[kind]} />;
    return (
      <select {...typed} disabled={locked}>
        {Object.entries(options!).map(([value, words]) => (
          <option key={value} value={value}>
            {words}
          </option>
        ))}
      </select>
    );
  }

  return (
    <div class={`field ${kind}`}>
      <label for={id}>
        {label} {unit && <span class="faint">({unit})</span>}
      </label>
      {control()}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
