/** Something that the user can put right. */
class MitoError extends RuntimeException {
    final String reason, remedy, code
    List<String> labels = []  // for unknown_class

    MitoError(String reason, String remedy, String code = '') {
        super("${reason.capitalize()}.\n\n${remedy}.".toString())
        this.reason = reason.capitalize()
        this.remedy = remedy
        this.code = code
    }

    /** A run over many images stops at it, and goes on after any other. */
    boolean failsEveryImage() {
        code in ['down', 'token']
    }

    String getLine() {
        "${reason}. ${remedy}."
    }
}
