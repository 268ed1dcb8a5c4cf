import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.graalvm.visualvm.lib.jfluid.heap.GCRoot;
import org.graalvm.visualvm.lib.jfluid.heap.FieldValue;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;
import org.graalvm.visualvm.lib.jfluid.heap.ObjectFieldValue;
import org.graalvm.visualvm.lib.jfluid.heap.ThreadObjectGCRoot;

/** Prints what VisualVM's heap library finds in a dump, one fact a line: its kind, a name and a value, between tabs. */
class ReadDump {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        // The summary page asks for these first.
        heap.getSystemProperties();
        print("total", "instances", heap.getSummary().getTotalLiveInstances());
        for (JavaClass type : heap.getAllClasses()) {
            print("count", type.getName(), type.getInstancesCount());
        }
        if (args.length > 1 && args[1].equals("--counts")) {
            return;
        }
        for (JavaClass type : heap.getAllClasses()) {
            if (type.getName().startsWith("starlark.<globals>") || type.getName().startsWith("starlark.<frame>")) {
                for (Instance holder : type.getInstances()) {
                    printVariables(holder);
                }
            }
        }
        for (GCRoot root : heap.getGCRoots()) {
            if (root instanceof ThreadObjectGCRoot thread) {
                for (StackTraceElement frame : thread.getStackTrace()) {
                    print("frame", frame.getMethodName(), frame.getFileName() + ":" + frame.getLineNumber());
                }
            }
        }
    }

    static void printVariables(Instance holder) throws Exception {
        for (FieldValue field : holder.getFieldValues()) {
            if (field instanceof ObjectFieldValue variable && variable.getInstance() != null) {
                String name = field.getField().getName();
                Instance value = variable.getInstance();
                print("retained", name, value.getRetainedSize());
                if (value.getJavaClass().getName().equals("java.lang.String")) {
                    print("text", name, HexFormat.of().formatHex(text(value).getBytes(StandardCharsets.UTF_8)));
                } else if (value.getValueOfField("value") instanceof Number number) {
                    print("number", name, number);
                }
            }
        }
    }

    /** The library's own decoding of a string, which it does not export. */
    static String text(Instance string) throws Exception {
        var decode = Class.forName(Heap.class.getPackageName() + ".HprofProxy").getDeclaredMethod("getString", Instance.class);
        decode.setAccessible(true);
        return (String) decode.invoke(null, string);
    }

    static void print(String kind, String name, Object value) {
        System.out.println(kind + "\t" + name + "\t" + value);
    }
}
